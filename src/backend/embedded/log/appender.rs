//! Appends groups to the log, one sync for each.

use std::sync::Arc;

use super::frame::RecordBytes;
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

pub(in super::super) struct Appender {
    segments: Arc<Segments>,
    segment_bytes: u32,
    /// Everything before this is synced.
    end: Position,
    /// `None` once the segment at `end` may never be written again.
    active: Option<Active>,
    /// Whether the last group has records, and so could be taken for a torn one if damaged.
    needs_marker: bool,
    buffer: Vec<u8>,
}

struct Active {
    segment: Segment,
    /// The file's length. From the log's end up to here it is zeros.
    zeroed_to: u64,
}

impl Active {
    fn at(segments: &Segments, end: Position) -> Result<Self> {
        let segment = segments.get(end.segment)?;
        let zeroed_to = segment.file.len().map_err(|error| segment.failed(&error))?;
        Ok(Self { segment, zeroed_to })
    }

    /// Fills the file with zeros to past `needed`. A sync then has no new length to record, and
    /// a full disk shows before any byte of the group is written.
    fn make_room(&mut self, needed: u64) -> Result<()> {
        if needed <= self.zeroed_to {
            return Ok(());
        }
        while self.zeroed_to < needed + needed.clamp(MIN_AHEAD, MAX_AHEAD) {
            let zeros = &ZEROS[self.zeroed_to as usize % ZEROS.len()..];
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
    /// Goes on at `end`, after which the newest segment holds only zeros.
    pub(in super::super) fn new(
        segments: Arc<Segments>,
        end: Position,
        segment_bytes: u32,
    ) -> Result<Self> {
        let active = Some(Active::at(&segments, end)?);
        Ok(Self { segments, segment_bytes, end, active, needs_marker: false, buffer: Vec::new() })
    }

    pub(in super::super) fn end(&self) -> Position {
        self.end
    }

    /// Makes `records` durable together, and returns where they are.
    pub(in super::super) fn append(
        &mut self,
        records: &[RecordBytes<'_>],
    ) -> Result<Vec<Location>> {
        if self.end.offset >= self.segment_bytes {
            self.retire();
        }
        let active = Self::activate(&mut self.active, &self.segments, &mut self.end)?;
        self.buffer.clear();
        self.buffer.shrink_to(KEPT_BUFFER);
        let locations =
            active.segment.header.write_group(self.end.offset, records, &mut self.buffer);
        active.make_room(u64::from(self.end.offset) + self.buffer.len() as u64)?;

        let file = &active.segment.file;
        if let Err(error) =
            file.write_at(self.end.offset.into(), &self.buffer).and_then(|()| file.sync())
        {
            let cause = active.segment.failed(&error);
            return Err(self.abandon_group(cause));
        }
        self.end.offset += self.buffer.len() as u32;
        self.needs_marker = !records.is_empty();
        Ok(locations)
    }

    /// The segment to write, which is a new one if the last was given up.
    fn activate<'a>(
        active: &'a mut Option<Active>,
        segments: &Segments,
        end: &mut Position,
    ) -> Result<&'a mut Active> {
        match active {
            Some(active) => Ok(active),
            None => {
                *end = segments.start_next(*end, &[])?;
                Ok(active.insert(Active::at(segments, *end)?))
            }
        }
    }

    /// Leaves the segment for good, since a second sync could report success for pages that were
    /// dropped. Until the next segment's header makes the group void, a crash may bring it back.
    fn abandon_group(&mut self, cause: Error) -> Error {
        (self.active, self.needs_marker) = (None, true);
        match Self::activate(&mut self.active, &self.segments, &mut self.end) {
            Ok(_) => cause,
            Err(_) => Error::new(
                ErrorKind::OutcomeUnknown,
                format_args!("the write may or may not be durable: {cause}"),
            ),
        }
    }

    /// Ends the log with an empty group, which proves that the one before it was complete.
    pub(in super::super) fn close(&mut self) -> Result<()> {
        if self.needs_marker {
            self.append(&[])?;
        }
        self.retire();
        Ok(())
    }

    fn retire(&mut self) {
        if let Some(active) =
            self.active.take().filter(|active| active.zeroed_to > self.end.offset.into())
        {
            // Only zeros are cut off, so it does not matter whether this works or lasts.
            let _ = active.segment.file.truncate(self.end.offset.into());
        }
    }
}
