//! Finds the end of the log after a stop of any kind.
//!
//! A group is written only once the one before it is synced. So:
//!
//! | the last valid group header is followed by | meaning | action |
//! |---|---|---|
//! | a gap, then another valid header | damage to acknowledged data | refuse to open |
//! | its empty body and zeros | a clean stop | append here |
//! | its intact records | perhaps synced, perhaps only cached | copy it into a new segment |
//! | broken records | a torn write, never acknowledged | go on before it in a new segment |
//!
//! Nothing is cut off or overwritten, so a crash in here changes nothing, and torn bytes stay
//! in their file for an operator to look at.

use super::Position;
use super::frame::{GROUP_HEADER_LEN, GROUP_MAGIC};
use super::segments::Segments;
use crate::error::Result;

/// Returns the end of the log, with only zeros after it. `known` is a position up to which the
/// log is known to be synced.
pub(in super::super) fn settle_tail(segments: &Segments, known: Position) -> Result<Position> {
    let start = known.max(Position::start_of(segments.newest()));
    let segment = segments.get(start.segment)?;
    let header = segment.header;
    let tail =
        segment.file.read_rest(start.offset.into()).map_err(|error| segment.failed(&error))?;
    let position = |at: usize| Position { offset: start.offset + at as u32, ..start };
    let group_len = |at: usize| header.group_len(position(at).offset, tail.get(at..)?);

    let (mut last_start, mut last_end) = (0, 0);
    while let Some(len) = group_len(last_end) {
        (last_start, last_end) =
            (last_end, last_end.saturating_add(GROUP_HEADER_LEN as usize + len as usize));
    }
    let after = tail.get(last_end..).unwrap_or_default();
    if memchr::memmem::find_iter(after, GROUP_MAGIC)
        .any(|found| group_len(last_end + found).is_some())
    {
        return Err(segment.damaged_at(position(last_end).offset));
    }

    let records_start = last_end.min(last_start + GROUP_HEADER_LEN as usize);
    let only_zeros_follow = after.iter().all(|byte| *byte == 0);
    if records_start == last_end && only_zeros_follow {
        if last_end > 0 {
            // The close may have been cut short before it synced its marker.
            segment.file.sync().map_err(|error| segment.failed(&error))?;
        }
        return Ok(position(last_end));
    }
    let intact = (tail.get(records_start..last_end))
        .and_then(|bytes| header.parse_records(position(records_start).offset, bytes).ok())
        .filter(|records| records.iter().all(|record| header.body_is_intact(record)));
    if intact.is_none() || !only_zeros_follow {
        let from = position(if intact.is_some() { last_end } else { last_start });
        tracing::warn!(%from, "the log ends in a torn write, which is left out");
    }
    let carried: Vec<_> = intact.iter().flatten().map(|record| record.bytes).collect();
    segments.start_next(position(last_start), &[&carried, &[]])
}
