//! Reads the log from one position to another, and finds its way past damage.

use super::super::disk::read_error;
use super::super::{corrupt, tolerate_damage};
use super::frame::{Framing, GROUP_HEADER_LEN};
use super::segments::Segments;
use super::tail::Tail;
use super::{Location, Position, SEGMENTS};
use crate::error::{Error, Result};

pub(in super::super) enum Scanned<'a> {
    /// A record's meta part. Its body is not checked: damage there belongs to one version.
    Record(&'a [u8], Location),
    /// Damage that cannot have held a record.
    Scratch(Error),
    /// Damage that may have held anyone's records, up to this position.
    Hole(Error, Position),
}

type Visit<'a> = &'a mut dyn FnMut(Scanned<'_>) -> Result<()>;

pub(in super::super) fn scan(
    segments: &Segments,
    from: Position,
    to: Position,
    visit: Visit<'_>,
) -> Result<()> {
    for (number, end) in segments.ends(from.segment..=to.segment) {
        let start = from.max(Position::start_of(number));
        let end = if number == to.segment { Some(to.offset) } else { end };
        let hole_until = Position { segment: number, offset: end.unwrap_or(u32::MAX) };
        let missing = match tolerate_damage(read(segments, start, end))? {
            Ok(Stretch { framing, bytes, missing }) => {
                walk(framing, start.offset, &bytes, visit)?;
                missing
            }
            Err(error) => Some(error),
        };
        missing.map_or(Ok(()), |error| visit(Scanned::Hole(error, hole_until)))?;
    }
    Ok(())
}

/// As much of a segment as there is, and why that is not all.
struct Stretch {
    framing: Framing,
    bytes: Vec<u8>,
    missing: Option<Error>,
}

fn read(segments: &Segments, start: Position, end: Option<u32>) -> Result<Stretch> {
    let segment = segments.get(start.segment)?;
    let file_len = segment.file.len().map_err(|error| segment.failed(&error))?;
    let (end, missing) = match end {
        Some(end) if u64::from(end) <= file_len => (end, None),
        Some(_) => {
            let cut = std::io::ErrorKind::UnexpectedEof.into();
            (file_len as u32, Some(read_error(&SEGMENTS.name(start.segment), &cut)))
        }
        // Only the next segment's header could say whether a last group without a mark is void.
        None => match tolerate_damage(Tail::read(segments, start))? {
            Ok(tail) => {
                let doubt =
                    corrupt(format_args!("the log after {} is in doubt", tail.last_group()));
                let is_marked = tail.last_records().is_some_and(|records| records.is_empty());
                (tail.last_group().offset, (!is_marked).then_some(doubt))
            }
            Err(cut_short) => (file_len as u32, Some(cut_short)),
        },
    };
    let bytes = match end.saturating_sub(start.offset) {
        0 => Ok(Vec::new()),
        len => segment.file.read_vec(start.offset.into(), len as usize),
    };
    let bytes = bytes.map_err(|error| segment.failed(&error))?;
    Ok(Stretch { framing: segment.framing, bytes, missing })
}

/// Every frame's checksum is bound to its offset, so the next one can be found by trying each.
fn walk(framing: Framing, start: u32, bytes: &[u8], visit: Visit<'_>) -> Result<()> {
    let offset = |at: usize| start + at as u32;
    let frame_at = |at: usize| match framing.group_len(offset(at), &bytes[at..]) {
        Some(_) => Some(None),
        None => framing.parse_record(offset(at), &bytes[at..]).map(Some),
    };
    let mut at = 0;
    while at < bytes.len() {
        at += match frame_at(at) {
            Some(None) => GROUP_HEADER_LEN as usize,
            Some(Some(record)) => {
                visit(Scanned::Record(record.meta, record.location))?;
                record.location.len as usize
            }
            None => {
                let next = (at + 1..bytes.len()).find(|at| frame_at(*at).is_some());
                let len = next.unwrap_or(bytes.len()) - at;
                let from = framing.position(offset(at));
                let error = corrupt(format_args!("{len} bytes from {from} are damaged"));
                visit(match len <= GROUP_HEADER_LEN as usize {
                    true => Scanned::Scratch(error),
                    false => Scanned::Hole(error, framing.position(offset(at + len))),
                })?;
                len
            }
        };
    }
    Ok(())
}
