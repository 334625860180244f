//! The set of segment files: creating, reading and dropping them.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::{Mutex, RwLock};
use uuid::Uuid;

use super::super::disk::{Disk, DiskFile, OpenFiles, Sizes, read_error, write_whole};
use super::super::format::{self, Salt};
use super::super::{corrupt, tolerate_damage};
use super::discover::{self, Discovered, NEWEST_FILE, NEWEST_MAGIC, Newest, Slot, discover};
use super::frame::{Framing, RecordBytes, SEGMENT_MAGIC, SegmentHeader};
use super::{Location, Position, SEGMENTS};
use crate::error::{Error, Result};
use crate::host::Random;

/// With the archive's, well under the lowest usual limit on open files.
const OPEN_FILES: usize = 96;
/// Enough for nearly every record's meta part.
const META_GUESS: u32 = 512;

#[derive(Clone)]
pub(super) struct Segment {
    pub(super) framing: Framing,
    pub(super) file: Arc<dyn DiskFile>,
}

impl Segment {
    pub(super) fn failed(&self, error: &io::Error) -> Error {
        read_error(&SEGMENTS.name(self.framing.segment), error)
    }

    pub(super) fn damaged_at(&self, offset: u32) -> Error {
        corrupt(format_args!("the record at {} is damaged", self.framing.position(offset)))
    }
}

pub(in super::super) struct Segments {
    disk: Arc<dyn Disk>,
    random: Random,
    vault: Uuid,
    slots: RwLock<BTreeMap<u32, Slot>>,
    files: OpenFiles,
    ending: Mutex<Ending>,
}

struct Ending {
    newest: Option<SegmentHeader>,
    /// What `newest.pvhead` says.
    announced: Option<Newest>,
}

/// What is wrong with the set of segments.
pub(in super::super) struct Flaws {
    pub(in super::super) damage: Vec<Error>,
    /// Up to where whole segments are beyond reading, if any are.
    pub(in super::super) lost_until: Option<Position>,
}

impl Segments {
    /// Starts the log of a new vault at segment `first`.
    pub(in super::super) fn create(
        disk: Arc<dyn Disk>,
        vault: Uuid,
        first: u32,
        random: Random,
    ) -> Result<Self> {
        let segments = Self::new(disk, vault, random, Ending { newest: None, announced: None });
        segments.start_next(Position { segment: first - 1, offset: 0 }, &[])?;
        Ok(segments)
    }

    /// Finds the log from segment `first` on, and changes nothing.
    pub(in super::super) fn find(
        disk: Arc<dyn Disk>,
        vault: Option<Uuid>,
        first: u32,
        random: Random,
    ) -> Result<(Self, Flaws)> {
        let Discovered { vault, slots, newest, announced, damage, lost_until } =
            discover(&*disk, first, vault)?;
        let segments = Self::new(disk, vault, random, Ending { newest, announced });
        *segments.slots.write() = slots;
        Ok((segments, Flaws { damage, lost_until }))
    }

    fn new(disk: Arc<dyn Disk>, vault: Uuid, random: Random, ending: Ending) -> Self {
        let files = OpenFiles::new(disk.clone(), SEGMENTS, OPEN_FILES);
        Self { disk, random, vault, slots: RwLock::default(), files, ending: Mutex::new(ending) }
    }

    pub(in super::super) fn vault(&self) -> Uuid {
        self.vault
    }

    /// The last segment that can be read.
    pub(super) fn newest(&self) -> u32 {
        self.slots.read().last_key_value().map_or(0, |(number, _)| *number)
    }

    /// A position up to which the log is known to have been synced.
    pub(super) fn known_end(&self) -> Position {
        let announced = self.ending.lock().announced;
        let end = announced
            .map(|Newest { header, end }| Position { segment: header.number, offset: end });
        end.into_iter().fold(Position::start_of(self.newest()), Position::max)
    }

    /// The segments among `numbers`, each with where the log leaves it, if that is known.
    pub(in super::super) fn ends(&self, numbers: impl RangeBounds<u32>) -> Vec<(u32, Option<u32>)> {
        let slots = self.slots.read();
        let wanted = slots.iter().filter(|(number, _)| numbers.contains(number));
        wanted.map(|(number, slot)| (*number, slot.end)).collect()
    }

    /// Of all segments but the newest.
    pub(in super::super) fn closed_sizes(&self) -> Sizes {
        self.slots
            .read()
            .values()
            .filter_map(|slot| slot.end)
            .map(u64::from)
            .fold(Sizes::default(), Sizes::with)
    }

    /// Whether the log has since gone on from a point before `position`.
    pub(in super::super) fn is_void(&self, position: Position) -> bool {
        let end = self.slots.read().get(&position.segment).and_then(|slot| slot.end);
        end.is_some_and(|end| position.offset > end)
    }

    pub(super) fn get(&self, number: u32) -> Result<Segment> {
        let salt = self.slots.read().get(&number).map(|slot| Salt(slot.salt));
        let missing = || read_error(&SEGMENTS.name(number), &io::ErrorKind::NotFound.into());
        let framing = Framing { segment: number, salt: salt.ok_or_else(missing)? };
        Ok(Segment { framing, file: self.files.get(number)? })
    }

    /// Goes on from `end` in a new segment that starts with `carried`. Returns the new end.
    ///
    /// Even if this fails the new file may exist, so the old one must not be written again.
    pub(super) fn start_next(
        &self,
        end: Position,
        carried: &[RecordBytes<'_>],
    ) -> Result<Position> {
        let number = end.segment.checked_add(1).ok_or_else(|| corrupt("the log has no end"))?;
        let header = SegmentHeader {
            vault: self.vault.into_bytes(),
            number,
            salt: self.random.number(),
            previous_end: end.offset,
            previous_salt: self.slots.read().get(&end.segment).map_or(0, |slot| slot.salt),
        };
        let framing = Framing { segment: number, salt: Salt(header.salt) };
        let mut bytes = format::frame(SEGMENT_MAGIC, &header);
        if !carried.is_empty() {
            framing.write_group(bytes.len() as u32, carried, &mut bytes);
        }
        let new_end = framing.position(bytes.len() as u32);
        framing.write_mark(new_end.offset, &mut bytes);
        write_whole(&*self.disk, &SEGMENTS.name(number), &bytes)?;
        // Only its start: after a failure here, the segment is made again, perhaps shorter.
        self.announce(Newest { header, end: Position::start_of(number).offset })?;

        self.ending.lock().newest = Some(header);
        let mut slots = self.slots.write();
        slots.entry(end.segment).and_modify(|slot| slot.end = Some(end.offset));
        slots.insert(number, Slot { salt: header.salt, end: None });
        Ok(new_end)
    }

    /// Records that the log is synced up to `end`, so that no damage before it passes as torn.
    pub(super) fn announce_end(&self, end: Position) -> Result<()> {
        let Ending { newest, announced } = *self.ending.lock();
        let newest = newest.map(|header| Newest { header, end: end.offset });
        newest.filter(|_| newest != announced).map_or(Ok(()), |newest| self.announce(newest))
    }

    /// The same, if the newest segment has not been announced at all.
    pub(super) fn announce_newest(&self, end: Position) -> Result<()> {
        let announced = self.ending.lock().announced.map(|newest| newest.header.number);
        if announced == Some(end.segment) { Ok(()) } else { self.announce_end(end) }
    }

    fn announce(&self, newest: Newest) -> Result<()> {
        write_whole(&*self.disk, NEWEST_FILE, &format::frame(NEWEST_MAGIC, &newest))?;
        self.ending.lock().announced = Some(newest);
        Ok(())
    }

    /// Deletes the segments before `first`, which nobody may read any more.
    pub(in super::super) fn drop_before(&self, first: u32, names: &[String]) {
        self.slots.write().retain(|number, _| *number >= first);
        self.files.sweep(names, |number| number >= first);
    }

    /// Reads the headers of the segments, and of `newest.pvhead`, again. Returns their damage.
    pub(in super::super) fn check_headers(&self) -> Result<Vec<Error>> {
        let headers = self
            .ends(..)
            .into_iter()
            .map(|(number, _)| discover::read_header(&*self.disk, number).map(drop));
        let mut checks = headers.chain([discover::read_newest(&*self.disk).map(drop)]);
        checks.try_fold(Vec::new(), |mut damage, check| {
            damage.extend(tolerate_damage(check)?.err());
            Ok(damage)
        })
    }

    /// A record's meta part and body, both verified.
    pub(in super::super) fn read(&self, location: Location) -> Result<(Bytes, Bytes)> {
        let (segment, offset) = (self.get(location.start.segment)?, location.start.offset);
        let bytes = segment.file.read_vec(offset.into(), location.len as usize);
        let bytes = Bytes::from(bytes.map_err(|error| segment.failed(&error))?);
        let record = (segment.framing.parse_record(offset, &bytes))
            .and_then(|record| segment.framing.with_body(&record));
        let RecordBytes { meta, body } = record.ok_or_else(|| segment.damaged_at(offset))?;
        Ok((bytes.slice_ref(meta), bytes.slice_ref(body)))
    }

    /// A record's meta part alone, verified.
    pub(in super::super) fn read_meta(&self, location: Location) -> Result<Bytes> {
        let (segment, offset) = (self.get(location.start.segment)?, location.start.offset);
        let read = |len: usize| {
            segment
                .file
                .read_vec(offset.into(), len.min(location.len as usize))
                .map_err(|error| segment.failed(&error))
        };
        let mut bytes = read(META_GUESS as usize)?;
        if let Some(needed) = Framing::meta_end(&bytes).filter(|needed| *needed > bytes.len()) {
            bytes = read(needed)?;
        }
        let bytes = Bytes::from(bytes);
        let meta = segment.framing.parse_meta(offset, &bytes);
        Ok(bytes.slice_ref(meta.ok_or_else(|| segment.damaged_at(offset))?))
    }
}
