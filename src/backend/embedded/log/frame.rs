//! The bytes of the log. All integers are little-endian.
//!
//! Every checksum starts from the segment's random salt and the offset of what it covers. So bytes
//! that are stale, misplaced, or part of a player's value never pass as a group or a record.

use uuid::Uuid;

use super::super::corrupt;
use super::{Location, Position};
use crate::error::{Error, ErrorKind, Result};

const SEGMENT_MAGIC: &[u8; 8] = b"PLRVAULT";
const FORMAT: u32 = 1;
pub(super) const SEGMENT_HEADER_LEN: u32 = 44;

pub(super) const GROUP_MAGIC: &[u8; 4] = b"\xc1grp";
pub(super) const GROUP_HEADER_LEN: u32 = 12;

/// Two lengths and two checksums.
const RECORD_OVERHEAD: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct SegmentHeader {
    pub(super) vault: Uuid,
    pub(super) number: u32,
    pub(super) salt: u32,
    /// Where the log leaves the segment before. Whatever follows there is void.
    pub(super) previous_end: u32,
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
    pub(super) bytes: RecordBytes<'a>,
    body_checksum: u32,
    pub(super) location: Location,
}

fn take_u32(input: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(input.split_off(..4)?.try_into().ok()?))
}

impl SegmentHeader {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = [&SEGMENT_MAGIC[..], &FORMAT.to_le_bytes(), self.vault.as_bytes()].concat();
        out.extend(
            [self.number, self.salt, self.previous_end].map(u32::to_le_bytes).as_flattened(),
        );
        out.extend(crc32fast::hash(&out).to_le_bytes());
        out
    }

    pub(super) fn decode(bytes: &[u8], name: &str) -> Result<Self> {
        let parse = || {
            let (fields, checksum) = bytes.split_last_chunk()?;
            let intact = crc32fast::hash(fields) == u32::from_le_bytes(*checksum);
            let mut rest = fields.strip_prefix(SEGMENT_MAGIC).filter(|_| intact)?;
            let format = take_u32(&mut rest)?;
            let vault = Uuid::from_slice(rest.split_off(..16)?).ok()?;
            let mut next = || take_u32(&mut rest);
            Some((format, Self { vault, number: next()?, salt: next()?, previous_end: next()? }))
        };
        match parse() {
            Some((FORMAT, header)) => Ok(header),
            Some((format, _)) => Err(Error::new(
                ErrorKind::Incompatible,
                format_args!(
                    "{name} has format {format}, and this version of playervault reads format {FORMAT}"
                ),
            )),
            None => Err(corrupt(format_args!("the header of {name} fails its checksum"))),
        }
    }

    fn checksum(&self, offset: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.salt ^ offset);
        hasher.update(bytes);
        hasher.finalize()
    }

    fn locate(&self, offset: u32, len: usize) -> Location {
        Location { start: Position { segment: self.number, offset }, len: len as u32 }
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
        let seal = |out: &mut Vec<u8>, from: usize, offset| {
            out.extend(self.checksum(offset, &out[from..]).to_le_bytes())
        };
        let start = out.len();
        out.extend(GROUP_MAGIC);
        out.extend((len as u32).to_le_bytes());
        seal(out, start, offset);
        let write_record = |record: &RecordBytes<'_>| {
            let (meta_start, at) = (out.len(), offset + (out.len() - start) as u32);
            out.extend(
                [record.meta, record.body]
                    .map(|part| (part.len() as u32).to_le_bytes())
                    .as_flattened(),
            );
            out.extend_from_slice(record.meta);
            seal(out, meta_start, at);
            let body_start = out.len();
            out.extend_from_slice(record.body);
            seal(out, body_start, at);
            self.locate(at, record.framed_len())
        };
        records.iter().map(write_record).collect()
    }

    /// The length of the records of the group whose header starts `bytes`, if that is one.
    pub(super) fn group_len(&self, offset: u32, bytes: &[u8]) -> Option<u32> {
        let mut rest = bytes.strip_prefix(GROUP_MAGIC)?;
        let len = take_u32(&mut rest)?;
        (take_u32(&mut rest)? == self.checksum(offset, &bytes[..8])).then_some(len)
    }

    /// How many bytes of the record that starts `bytes` come before its body.
    pub(super) fn meta_end(mut bytes: &[u8]) -> Option<usize> {
        (take_u32(&mut bytes)? as usize).checked_add(12)
    }

    /// The meta part and the length of the body of the record that starts `bytes`.
    pub(super) fn parse_meta<'a>(&self, offset: u32, bytes: &'a [u8]) -> Option<(&'a [u8], usize)> {
        let (covered, checksum) = bytes.get(..Self::meta_end(bytes)?)?.split_last_chunk()?;
        let mut meta = covered.get(4..)?;
        let body_len = take_u32(&mut meta)? as usize;
        (u32::from_le_bytes(*checksum) == self.checksum(offset, covered))
            .then_some((meta, body_len))
    }

    pub(super) fn parse_record<'a>(
        &self,
        offset: u32,
        bytes: &'a [u8],
    ) -> Option<ParsedRecord<'a>> {
        let (meta, body_len) = self.parse_meta(offset, bytes)?;
        let mut rest = bytes.get(Self::meta_end(bytes)?..)?;
        let bytes = RecordBytes { meta, body: rest.split_off(..body_len)? };
        Some(ParsedRecord {
            bytes,
            body_checksum: take_u32(&mut rest)?,
            location: self.locate(offset, bytes.framed_len()),
        })
    }

    pub(super) fn body_is_intact(&self, record: &ParsedRecord<'_>) -> bool {
        record.body_checksum == self.checksum(record.location.start.offset, record.bytes.body)
    }

    /// Splits the records of a group, which start at `offset`. The error is the offset of damage.
    pub(super) fn parse_records<'a>(
        &self,
        mut offset: u32,
        mut bytes: &'a [u8],
    ) -> Result<Vec<ParsedRecord<'a>>, u32> {
        let mut records = Vec::new();
        while !bytes.is_empty() {
            let record = self.parse_record(offset, bytes).ok_or(offset)?;
            offset += record.location.len;
            bytes = &bytes[record.location.len as usize..];
            records.push(record);
        }
        Ok(records)
    }
}

impl RecordBytes<'_> {
    fn framed_len(&self) -> usize {
        RECORD_OVERHEAD + self.meta.len() + self.body.len()
    }
}
