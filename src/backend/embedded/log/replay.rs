//! Reads the log from a position to its end.

use super::frame::GROUP_HEADER_LEN;
use super::segments::Segments;
use super::{Location, Position};
use crate::error::Result;

/// Calls `visit` with the meta part of each record between `from` and `end`.
///
/// Bodies are not checked: damage there belongs to one version, and shows when that is read.
pub(in super::super) fn replay(
    segments: &Segments,
    from: Position,
    end: Position,
    mut visit: impl FnMut(&[u8], Location) -> Result<()>,
) -> Result<()> {
    for number in from.segment..=end.segment {
        let segment = segments.get(number)?;
        let mut offset = from.max(Position::start_of(number)).offset;
        let len = segments.end_of(number).unwrap_or(end.offset).saturating_sub(offset);
        let bytes = segment
            .file
            .read_vec(offset.into(), len as usize)
            .map_err(|error| segment.failed(&error))?;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let group = (segment.header.group_len(offset, rest))
                .and_then(|len| rest.split_off(..GROUP_HEADER_LEN as usize + len as usize))
                .ok_or_else(|| segment.damaged_at(offset))?;
            let records = segment
                .header
                .parse_records(offset + GROUP_HEADER_LEN, &group[GROUP_HEADER_LEN as usize..]);
            for record in records.map_err(|offset| segment.damaged_at(offset))? {
                visit(record.bytes.meta, record.location)?;
            }
            offset += group.len() as u32;
        }
    }
    Ok(())
}
