//! Finds the end of the log after a stop of any kind.
//!
//! A group is written only once the one before it is synced. After its own sync it is followed by
//! an end mark, which the next group overwrites. So:
//!
//! | the last valid header | meaning | action |
//! |---|---|---|
//! | is a mark, and zeros follow | all before it was synced | append in its place |
//! | has intact records | perhaps synced, perhaps only cached | copy them into a new segment |
//! | has broken records, or junk follows | a torn write, never acknowledged | go on before that in a new segment |
//!
//! Whatever is broken before that header was acknowledged, and is damage. So is a file that ends
//! within that group, since its length was synced first.
//!
//! Nothing is cut off or overwritten, so a crash in here changes nothing, and torn bytes stay
//! in their file for an operator to look at.

use super::super::disk::Space;
use super::super::tolerate_damage;
use super::Position;
use super::frame::{Framing, GROUP_HEADER_LEN, GROUP_MAGIC, RecordBytes};
use super::segments::Segments;
use crate::error::Result;

/// The bytes of a segment from a position up to which it is known to be synced.
pub(super) struct Tail {
    framing: Framing,
    start: u32,
    bytes: Vec<u8>,
    /// Where in `bytes` the last group starts and ends. Both are 0 if there is none.
    last: (usize, usize),
}

impl Tail {
    pub(super) fn read(segments: &Segments, start: Position) -> Result<Self> {
        let segment = segments.get(start.segment)?;
        let mut bytes =
            segment.file.read_rest(start.offset.into()).map_err(|error| segment.failed(&error))?;
        bytes.truncate((u32::MAX - start.offset) as usize);
        let mut tail = Self { framing: segment.framing, start: start.offset, bytes, last: (0, 0) };
        while let Some(group) = tail.next_group() {
            tail.last = group;
        }
        // There is always room for a mark behind the last records.
        let is_mark = tail.last.1 - tail.last.0 == GROUP_HEADER_LEN as usize;
        if !is_mark && tail.last.1.saturating_add(GROUP_HEADER_LEN as usize) > tail.bytes.len() {
            return Err(segment.failed(&std::io::ErrorKind::UnexpectedEof.into()));
        }
        Ok(tail)
    }

    /// The first group behind the last one found, even if damage lies between.
    fn next_group(&self) -> Option<(usize, usize)> {
        let from = self.last.1;
        memchr::memmem::find_iter(self.bytes.get(from..)?, GROUP_MAGIC).find_map(|found| {
            let at = from + found;
            let len = self.framing.group_len(self.position(at).offset, &self.bytes[at..])?;
            Some((at, (at + GROUP_HEADER_LEN as usize).saturating_add(len)))
        })
    }

    fn position(&self, at: usize) -> Position {
        self.framing.position(self.start + at as u32)
    }

    /// All before this was synced.
    pub(super) fn last_group(&self) -> Position {
        self.position(self.last.0)
    }

    /// The records of the last group, unless it is torn.
    pub(super) fn last_records(&self) -> Option<Vec<RecordBytes<'_>>> {
        let start = self.last.1.min(self.last.0 + GROUP_HEADER_LEN as usize);
        self.framing.parse_records(self.position(start).offset, self.bytes.get(start..self.last.1)?)
    }

    /// Where the log ends, and whether a torn write follows.
    fn end(&self) -> (Position, bool) {
        let is_junk = || self.bytes[self.last.1..].iter().any(|byte| *byte != 0);
        match self.last_records() {
            None => (self.last_group(), true),
            Some(records) if records.is_empty() => (self.last_group(), is_junk()),
            Some(_) => (self.position(self.last.1), is_junk()),
        }
    }
}

/// Where the log ends, and whether a torn write follows. It changes nothing.
///
/// `known` is a position up to which the log is known to be synced. If the segment is missing or cut
/// short, its end could be anywhere, and reading up to there reports the damage.
pub(in super::super) fn find_end(segments: &Segments, known: Position) -> Result<(Position, bool)> {
    let known = known.max(segments.known_end());
    let tail = tolerate_damage(Tail::read(segments, known))?;
    Ok(tail.map_or((Position { offset: u32::MAX, ..known }, false), |tail| tail.end()))
}

/// Reads the tail, lets `replay` check the log up to its last group, and only then repairs it.
/// Returns where that group was and where the log now ends, with only a mark and zeros after it.
pub(in super::super) fn settle_tail(
    segments: &Segments,
    known: Position,
    replay: impl FnOnce(Position) -> Result<()>,
    space: &Space,
) -> Result<(Position, Position)> {
    let tail = Tail::read(segments, known.max(segments.known_end()))?;
    let (last_group, (end, is_torn)) = (tail.last_group(), tail.end());
    replay(last_group)?;
    if is_torn {
        tracing::warn!(from = %end, "the log ends in a torn write, which is left out");
    }
    let carried = tail.last_records().unwrap_or_default();
    let end = space.even_if_full(|| match is_torn || !carried.is_empty() {
        true => segments.start_next(last_group, &carried),
        false => segments.announce_newest(end).map(|()| end),
    })?;
    Ok((last_group, end))
}
