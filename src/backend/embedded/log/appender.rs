//! Appends groups to the log, one sync for each.

use std::sync::Arc;

use super::super::disk::{Sizes, Space};
use super::frame::{GROUP_HEADER_LEN, RecordBytes};
use super::segments::{Segment, Segments};
use super::{Location, Position};
use crate::error::{Error, ErrorKind, Result};

/// Zeros are written in small pieces. A large write gets large pages in the kernel's cache, and
/// each later sync would then write a whole such page.
static ZEROS: [u8; 4096] = [0; 4096];
const MIN_AHEAD: u64 = 32 << 10;
const MAX_AHEAD: u64 = 1 << 20;
/// A buffer that grew past this for one large group is not kept.
const KEPT_BUFFER: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum Purpose {
    Ordinary,
    /// It lets compaction free space, and so may use the reserve.
    MakesRoom,
}

pub(in super::super) struct Appender {
    segments: Arc<Segments>,
    space: Arc<Space>,
    /// Everything before this is synced.
    end: Position,
    /// `None` once the segment at `end` may never be written again.
    active: Option<Active>,
    buffer: Vec<u8>,
}

struct Active {
    segment: Segment,
    /// The file's length. From the end mark up to here it is zeros.
    zeroed_to: u64,
    /// The length that it has after any crash. A group and its mark always lie within this, so a
    /// file that ends sooner has been cut, and not torn.
    synced_len: u64,
    /// It takes no further group once it is this long.
    full_at: u64,
}

impl Active {
    fn at(segments: &Segments, space: &Space, end: Position) -> Result<Self> {
        let segment = segments.get(end.segment)?;
        let zeroed_to = segment.file.len().map_err(|error| segment.failed(&error))?;
        let synced_len = u64::from(end.offset + GROUP_HEADER_LEN);
        Ok(Self {
            segment,
            zeroed_to,
            synced_len,
            full_at: space.segment_bytes(segments.closed_sizes()),
        })
    }

    /// Fills the file with zeros to `needed`, and if it can to `wanted`. A sync then has no new
    /// length to record, and a full disk shows before any byte of the group is written.
    fn make_room(&mut self, needed: u64, wanted: u64) -> Result<()> {
        while self.zeroed_to < wanted {
            let zeros = &ZEROS[self.zeroed_to as usize % ZEROS.len()..];
            let zeros = &zeros[..zeros.len().min((wanted - self.zeroed_to) as usize)];
            match self.segment.file.write_at(self.zeroed_to, zeros) {
                Ok(()) => self.zeroed_to += zeros.len() as u64,
                Err(_) if self.zeroed_to >= needed => break,
                Err(error) => return Err(self.segment.failed(&error)),
            }
        }
        Ok(())
    }
}

impl Appender {
    /// Goes on at `end`, after which the newest segment holds at most a mark and zeros.
    pub(in super::super) fn new(
        segments: Arc<Segments>,
        space: Arc<Space>,
        end: Position,
    ) -> Result<Self> {
        let active = Some(Active::at(&segments, &space, end)?);
        Ok(Self { segments, space, end, active, buffer: Vec::new() })
    }

    pub(in super::super) fn end(&self) -> Position {
        self.end
    }

    /// Of all segments.
    pub(in super::super) fn sizes(&self) -> Sizes {
        self.segments.closed_sizes().with(self.end.offset.into())
    }

    /// Makes `records` durable together, and returns where they are.
    pub(in super::super) fn append(
        &mut self,
        records: &[RecordBytes<'_>],
        purpose: Purpose,
    ) -> Result<Vec<Location>> {
        if self.active.as_ref().is_some_and(|active| active.full_at <= self.end.offset.into()) {
            self.retire();
        }
        let Self { segments, space, end, active, buffer } = self;
        let active = activate(active, segments, space, end)?;
        let framing = active.segment.framing;
        buffer.clear();
        buffer.shrink_to(KEPT_BUFFER);
        let locations = framing.write_group(end.offset, records, buffer);
        let group_len = buffer.len();
        let new_end = end.offset + group_len as u32;
        framing.write_mark(new_end, buffer);

        let needed = u64::from(new_end + GROUP_HEADER_LEN);
        let still_to_come = (active.full_at + active.full_at / 32).saturating_sub(needed);
        let ahead = match purpose {
            Purpose::Ordinary => needed.clamp(MIN_AHEAD, MAX_AHEAD).min(still_to_come),
            Purpose::MakesRoom => 0,
        };
        // Early, so that the new length is mostly synced along with a group that did not need it.
        if needed + ahead / 2 > active.zeroed_to {
            let may_grow = match purpose {
                Purpose::Ordinary => space.keep_reserve(segments.closed_sizes().with(needed)),
                Purpose::MakesRoom => Ok(()),
            };
            match may_grow {
                Ok(()) => active.make_room(needed, needed + ahead)?,
                Err(error) if needed > active.zeroed_to => return Err(error),
                Err(_) => {}
            }
        }
        if needed > active.synced_len
            && let Err(error) = active.segment.file.sync()
        {
            let cause = active.segment.failed(&error);
            self.active = None;
            return Err(cause);
        }

        let (file, (group, mark)) = (&active.segment.file, buffer.split_at(group_len));
        if let Err(error) = file.write_at(end.offset.into(), group).and_then(|()| file.sync()) {
            let cause = active.segment.failed(&error);
            return Err(self.abandon_group(cause));
        }
        // It shows that the group is not torn. Without it, recovery only has more to do.
        let _ = file.write_at(new_end.into(), mark);
        (end.offset, active.synced_len) = (new_end, active.zeroed_to);
        Ok(locations)
    }

    /// Leaves the segment for good, since a second sync could report success for pages that were
    /// dropped. Until the next segment's header makes the group void, a crash may bring it back.
    fn abandon_group(&mut self, cause: Error) -> Error {
        self.active = None;
        match self.resume() {
            Ok(()) => cause,
            Err(_) => Error::new(
                ErrorKind::OutcomeUnknown,
                format_args!("the write may or may not be durable: {cause}"),
            ),
        }
    }

    /// Once this succeeds, every group that failed is void.
    pub(in super::super) fn resume(&mut self) -> Result<()> {
        activate(&mut self.active, &self.segments, &self.space, &mut self.end).map(drop)
    }

    /// Goes on in an empty segment, so that all that has been written can be compacted.
    pub(in super::super) fn roll(&mut self) -> Result<()> {
        if self.end != Position::start_of(self.end.segment) {
            self.retire();
        }
        self.resume()
    }

    pub(in super::super) fn close(&mut self) -> Result<()> {
        self.resume()?;
        self.retire();
        self.segments.announce_end(self.end)
    }

    fn retire(&mut self) {
        let marked = u64::from(self.end.offset + GROUP_HEADER_LEN);
        if let Some(active) = self.active.take().filter(|active| active.zeroed_to > marked) {
            // Only zeros are cut off, so it does not matter whether this works or lasts.
            let _ = active.segment.file.truncate(marked);
        }
    }
}

/// The segment to write, which is a new one if the last was given up.
fn activate<'a>(
    active: &'a mut Option<Active>,
    segments: &Segments,
    space: &Space,
    end: &mut Position,
) -> Result<&'a mut Active> {
    match active {
        Some(active) => Ok(active),
        None => {
            *end = segments.start_next(*end, &[])?;
            Ok(active.insert(Active::at(segments, space, *end)?))
        }
    }
}
