//! The bytes of the log.

use serde::{Deserialize, Serialize};

use super::super::format::{Magic, Salt};
use super::{Location, Position};

pub(super) const SEGMENT_MAGIC: Magic = b"PLRVAULT";
pub(super) const SEGMENT_HEADER_LEN: u32 = 52;

pub(super) const GROUP_MAGIC: &[u8; 4] = b"\xc1grp";
pub(super) const GROUP_HEADER_LEN: u32 = 12;

/// Two lengths, and half a checksum of them. With that, a search through damage never believes a
/// length and then reads megabytes to find it wrong.
const LENGTHS_LEN: usize = 10;
/// And two checksums.
const RECORD_OVERHEAD: usize = LENGTHS_LEN + 8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SegmentHeader {
    pub(super) vault: [u8; 16],
    #[serde(with = "postcard::fixint::le")]
    pub(super) number: u32,
    #[serde(with = "postcard::fixint::le")]
    pub(super) salt: u32,
    /// Where the log leaves the segment before. Whatever follows there is void.
    #[serde(with = "postcard::fixint::le")]
    pub(super) previous_end: u32,
    /// Keeps the segment before readable if its own header is damaged.
    #[serde(with = "postcard::fixint::le")]
    pub(super) previous_salt: u32,
}

/// A record's two parts. Each has its own checksum, so that damage to the body, which is most of
/// the bytes, can still be tied to a key.
#[derive(Clone, Copy)]
pub(in super::super) struct RecordBytes<'a> {
    pub(in super::super) meta: &'a [u8],
    pub(in super::super) body: &'a [u8],
}

/// A record whose `meta` is intact.
pub(super) struct ParsedRecord<'a> {
    pub(super) meta: &'a [u8],
    sealed_body: &'a [u8],
    pub(super) location: Location,
}

/// Writes and reads the frames of one segment.
#[derive(Clone, Copy)]
pub(super) struct Framing {
    pub(super) segment: u32,
    pub(super) salt: Salt,
}

fn take_len(input: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
}

impl Framing {
    pub(super) fn position(&self, offset: u32) -> Position {
        Position { segment: self.segment, offset }
    }

    /// Appends a group that will sit at `offset`, and returns where its records will be.
    pub(super) fn write_group(
        &self,
        offset: u32,
        records: &[RecordBytes<'_>],
        out: &mut Vec<u8>,
    ) -> Vec<Location> {
        let len: usize = records.iter().map(RecordBytes::framed_len).sum();
        out.reserve(GROUP_HEADER_LEN as usize + len);
        let start = out.len();
        out.extend(GROUP_MAGIC);
        out.extend((len as u32).to_le_bytes());
        self.salt.seal(offset, out, start);
        let write_record = |record: &RecordBytes<'_>| {
            let (meta_start, at) = (out.len(), offset + (out.len() - start) as u32);
            let lengths = [record.meta, record.body].map(|part| (part.len() as u32).to_le_bytes());
            out.extend(lengths.as_flattened());
            self.salt.seal(at, out, meta_start);
            out.truncate(meta_start + LENGTHS_LEN);
            out.extend_from_slice(record.meta);
            self.salt.seal(at, out, meta_start);
            let body_start = out.len();
            out.extend_from_slice(record.body);
            self.salt.seal(at, out, body_start);
            Location { start: self.position(at), len: record.framed_len() as u32 }
        };
        records.iter().map(write_record).collect()
    }

    /// Appends the end mark, an empty group, that will sit at `offset`.
    pub(super) fn write_mark(&self, offset: u32, out: &mut Vec<u8>) {
        self.write_group(offset, &[], out);
    }

    /// The length of the records of the group whose header starts `bytes`, if that is one.
    pub(super) fn group_len(&self, offset: u32, bytes: &[u8]) -> Option<usize> {
        let len = take_len(&mut bytes.strip_prefix(GROUP_MAGIC)?)?;
        self.salt.unseal(offset, bytes.get(..GROUP_HEADER_LEN as usize)?).map(|_| len)
    }

    /// How many bytes of the record that starts `bytes` come before its body.
    pub(super) fn meta_end(mut bytes: &[u8]) -> Option<usize> {
        take_len(&mut bytes)?.checked_add(LENGTHS_LEN + 4)
    }

    /// The meta part of the record that starts `bytes`.
    pub(super) fn parse_meta<'a>(&self, offset: u32, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let covered = self.salt.unseal(offset, bytes.get(..Self::meta_end(bytes)?)?)?;
        covered.get(LENGTHS_LEN..).filter(|meta| !meta.is_empty())
    }

    pub(super) fn parse_record<'a>(
        &self,
        offset: u32,
        bytes: &'a [u8],
    ) -> Option<ParsedRecord<'a>> {
        let (meta_end, body_len) = (Self::meta_end(bytes)?, take_len(&mut bytes.get(4..)?)?);
        let sealed_body = bytes.get(meta_end..)?.get(..body_len.checked_add(4)?)?;
        let (lengths, check) = bytes.get(..LENGTHS_LEN)?.split_at(8);
        if !self.salt.vouches(offset, lengths, check) {
            return None;
        }
        let len = u32::try_from(meta_end + sealed_body.len()).ok()?;
        let location = Location { start: self.position(offset), len };
        Some(ParsedRecord { meta: self.parse_meta(offset, bytes)?, sealed_body, location })
    }

    /// Both parts of `record`, if its body is intact too.
    pub(super) fn with_body<'a>(&self, record: &ParsedRecord<'a>) -> Option<RecordBytes<'a>> {
        let body = self.salt.unseal(record.location.start.offset, record.sealed_body)?;
        Some(RecordBytes { meta: record.meta, body })
    }

    /// The records of a group, which start at `offset`, if all of them are intact.
    pub(super) fn parse_records<'a>(
        &self,
        mut offset: u32,
        mut bytes: &'a [u8],
    ) -> Option<Vec<RecordBytes<'a>>> {
        let mut records = Vec::new();
        while !bytes.is_empty() {
            let record = self.parse_record(offset, bytes)?;
            offset = offset.checked_add(record.location.len)?;
            bytes = &bytes[record.location.len as usize..];
            records.push(self.with_body(&record)?);
        }
        Some(records)
    }
}

impl RecordBytes<'_> {
    fn framed_len(&self) -> usize {
        RECORD_OVERHEAD + self.meta.len() + self.body.len()
    }
}
