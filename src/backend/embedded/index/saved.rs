//! The two files from which an index starts. A file that is missing or damaged is passed over.
//!
//! Each is a magic word, postcard values, and a CRC-32 of all that.

use serde::Serialize;

use super::super::disk::{Disk, NewFile};
use super::super::format::{Salt, encode};
use super::Heads;
use super::cold::ColdIndex;
use super::summary::Summary;
use crate::backend::Span;
use crate::error::Result;
use crate::record::Address;

/// Every head as of one log position, for starting after a crash.
const TABLE_FILE: &str = "checkpoint";
/// Written at a clean close: vouches for sled's files.
const SEAL_FILE: &str = "index.seal";
/// Change this with the encoding of heads or summaries. Older files are then rebuilt.
const MAGIC: &[u8] = b"PLRINDX2";

pub(in super::super) fn is_index_file(name: &str) -> bool {
    [TABLE_FILE, SEAL_FILE].contains(&name)
}

pub(super) fn delete(disk: &dyn Disk) -> std::io::Result<()> {
    disk.list()?.iter().filter(|name| is_index_file(name)).try_for_each(|name| disk.remove(name))
}

struct Checksummed<'a> {
    file: NewFile<'a>,
    hasher: crc32fast::Hasher,
}

impl<'a> Checksummed<'a> {
    fn create(disk: &'a dyn Disk, name: &str) -> Result<Self> {
        let mut out = Self { file: NewFile::create(disk, name)?, hasher: crc32fast::Hasher::new() };
        out.raw(MAGIC)?;
        Ok(out)
    }

    fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.file.append(bytes)
    }

    fn value(&mut self, value: &impl Serialize) -> Result<()> {
        let mut encoded = Vec::new();
        encode(value, &mut encoded);
        self.raw(&encoded)
    }

    /// Returns the size of the file.
    fn finish(mut self) -> Result<u64> {
        self.file.append(&self.hasher.finalize().to_le_bytes())?;
        self.file.finish()
    }
}

fn read<T>(disk: &dyn Disk, name: &str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let bytes = disk.read_whole(name).ok()?;
    parse(Salt::NONE.unseal(0, &bytes)?.strip_prefix(MAGIC)?)
}

/// `cold` must hold exactly the heads that go with `summary`.
pub(super) fn write_table(disk: &dyn Disk, summary: &Summary, cold: &dyn ColdIndex) -> Result<u64> {
    let mut out = Checksummed::create(disk, TABLE_FILE)?;
    out.value(summary)?;
    let mut span = Span::all(4096);
    loop {
        let heads = cold.scan(&span)?;
        let Some((last, _)) = heads.last() else { return out.finish() };
        span.skip_through(last.as_str());
        out.value(&heads)?;
    }
}

pub(super) fn read_table(disk: &dyn Disk) -> Option<(Summary, Heads)> {
    read(disk, TABLE_FILE, |bytes| {
        let (summary, mut rest) = postcard::take_from_bytes::<Summary>(bytes).ok()?;
        let mut heads = Vec::new();
        while !rest.is_empty() {
            let batch: Vec<(Address, &[u8])>;
            (batch, rest) = postcard::take_from_bytes(rest).ok()?;
            heads.extend(batch.into_iter().map(|(address, head)| (address, head.into())));
        }
        Some((Summary { table_bytes: bytes.len() as u64, ..summary }, heads.into()))
    })
}

pub(super) fn write_seal(disk: &dyn Disk, summary: &Summary, fingerprint: u32) -> Result<()> {
    let mut out = Checksummed::create(disk, SEAL_FILE)?;
    out.value(&(summary, fingerprint))?;
    out.finish().map(drop)
}

pub(super) fn read_seal(disk: &dyn Disk) -> Option<(Summary, u32)> {
    read(disk, SEAL_FILE, |bytes| postcard::from_bytes(bytes).ok())
}
