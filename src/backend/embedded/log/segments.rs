//! The set of segment files: finding, creating and reading them.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use uuid::Uuid;

use super::super::corrupt;
use super::super::disk::{Disk, DiskFile, io_error};
use super::frame::{RecordBytes, SEGMENT_HEADER_LEN, SegmentHeader};
use super::{Location, Position};
use crate::error::{Error, Result};
use crate::host::Random;

const EXTENSION: &str = ".pvlog";
/// A copy of the newest segment's header, so that losing that segment is noticed.
const NEWEST_FILE: &str = "newest.pvhead";
/// Well under the lowest usual limit on open files.
const OPEN_FILES: usize = 96;
/// Enough for nearly every record's meta part.
const META_GUESS: u32 = 512;

pub(super) fn file_name(number: u32) -> String {
    format!("{number:08}{EXTENSION}")
}

fn number_of(name: &str) -> Option<u32> {
    name.strip_suffix(EXTENSION)?.parse().ok().filter(|number| file_name(*number) == name)
}

pub(in super::super) fn is_log_file(name: &str) -> bool {
    number_of(name).is_some() || name == NEWEST_FILE
}

#[derive(Clone)]
pub(super) struct Segment {
    pub(super) header: SegmentHeader,
    pub(super) file: Arc<dyn DiskFile>,
}

impl Segment {
    pub(super) fn failed(&self, error: &io::Error) -> Error {
        file_error(&file_name(self.header.number), error)
    }

    pub(super) fn damaged_at(&self, offset: u32) -> Error {
        corrupt(format_args!(
            "{} fails its checksum",
            Position { segment: self.header.number, offset }
        ))
    }
}

fn file_error(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => corrupt(format_args!("{name} is missing")),
        io::ErrorKind::UnexpectedEof => corrupt(format_args!("{name} is cut short")),
        _ => io_error(name, error),
    }
}

fn read_header(disk: &dyn Disk, name: &str) -> Result<SegmentHeader> {
    let bytes = disk.open(name).and_then(|file| file.read_vec(0, SEGMENT_HEADER_LEN as usize));
    SegmentHeader::decode(&bytes.map_err(|error| file_error(name, &error))?, name)
}

pub(in super::super) struct Segments {
    disk: Arc<dyn Disk>,
    random: Random,
    vault: Uuid,
    /// Segment `n` is at `n - 1`. Never empty once open.
    headers: RwLock<Vec<SegmentHeader>>,
    files: quick_cache::sync::Cache<u32, Arc<dyn DiskFile>>,
}

impl Segments {
    /// Finds the log among the `names` on `disk`, or starts one.
    pub(in super::super) fn open(
        disk: Arc<dyn Disk>,
        names: &[String],
        random: Random,
    ) -> Result<Self> {
        let announced = read_header(&*disk, NEWEST_FILE).ok().map(|header| header.number);
        let newest =
            names.iter().filter_map(|name| number_of(name)).chain(announced).max().unwrap_or(0);
        let headers: Vec<_> = (1..=newest)
            .map(|number| read_header(&*disk, &file_name(number)))
            .collect::<Result<_>>()?;
        let vault = headers.first().map_or_else(|| random.id(), |header| header.vault);
        if let Some((number, _)) =
            (1..).zip(&headers).find(|(n, header)| (header.number, header.vault) != (*n, vault))
        {
            return Err(corrupt(format_args!(
                "{} is not the file that belongs there",
                file_name(number)
            )));
        }
        let files = quick_cache::sync::Cache::new(OPEN_FILES);
        let segments = Self { disk, random, vault, headers: RwLock::new(headers), files };
        match newest {
            0 => segments.start_next(Position { segment: 0, offset: 0 }, &[]).map(drop)?,
            _ if announced != Some(newest) => segments.announce(&segments.get(newest)?.header)?,
            _ => {}
        }
        Ok(segments)
    }

    pub(in super::super) fn vault(&self) -> Uuid {
        self.vault
    }

    pub(super) fn newest(&self) -> u32 {
        self.headers.read().len() as u32
    }

    /// Where the log leaves segment `number`, unless that is the newest.
    pub(super) fn end_of(&self, number: u32) -> Option<u32> {
        self.headers.read().get(number as usize).map(|next| next.previous_end)
    }

    /// Whether the log has since gone on from a point before `position`.
    pub(in super::super) fn is_void(&self, position: Position) -> bool {
        self.end_of(position.segment).is_some_and(|end| position.offset > end)
    }

    pub(super) fn get(&self, number: u32) -> Result<Segment> {
        let failed = |error| file_error(&file_name(number), &error);
        let header = self.headers.read().get((number as usize).wrapping_sub(1)).copied();
        let header = header.ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
        let file = self
            .files
            .get_or_insert_with(&number, || self.disk.open(&file_name(number)))
            .map_err(failed)?;
        Ok(Segment { header, file })
    }

    /// Goes on from `end` in a new segment that starts with `groups`. Returns the new end.
    ///
    /// Even if this fails the new file may exist, so the old one must not be written again.
    pub(super) fn start_next(
        &self,
        end: Position,
        groups: &[&[RecordBytes<'_>]],
    ) -> Result<Position> {
        let number = end.segment + 1;
        let header = SegmentHeader {
            vault: self.vault,
            number,
            salt: self.random.number(),
            previous_end: end.offset,
        };
        let mut bytes = header.encode();
        for group in groups {
            header.write_group(bytes.len() as u32, group, &mut bytes);
        }
        self.write_whole(&file_name(number), &bytes)?;
        self.announce(&header)?;
        self.headers.write().push(header);
        Ok(Position { segment: number, offset: bytes.len() as u32 })
    }

    fn announce(&self, header: &SegmentHeader) -> Result<()> {
        self.write_whole(NEWEST_FILE, &header.encode())
    }

    fn write_whole(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let written = self.disk.write_whole(name, &mut |file| file.write_all(bytes));
        written.map_err(|error| io_error(format_args!("cannot create {name}"), &error))
    }

    /// A record's meta part and body, both verified.
    pub(in super::super) fn read(&self, location: Location) -> Result<(Bytes, Bytes)> {
        let (segment, offset) = (self.get(location.start.segment)?, location.start.offset);
        let bytes = segment.file.read_vec(offset.into(), location.len as usize);
        let bytes = Bytes::from(bytes.map_err(|error| segment.failed(&error))?);
        let record = segment
            .header
            .parse_record(offset, &bytes)
            .filter(|record| segment.header.body_is_intact(record));
        let RecordBytes { meta, body } = record.ok_or_else(|| segment.damaged_at(offset))?.bytes;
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
        if let Some(needed) = SegmentHeader::meta_end(&bytes).filter(|needed| *needed > bytes.len())
        {
            bytes = read(needed)?;
        }
        let bytes = Bytes::from(bytes);
        let (meta, _) =
            segment.header.parse_meta(offset, &bytes).ok_or_else(|| segment.damaged_at(offset))?;
        Ok(bytes.slice_ref(meta))
    }
}
