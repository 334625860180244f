//! The two files from which an index starts. A file that is missing or damaged is passed over.
//!
//! Each is a magic word, postcard values, and a CRC-32 of all that.

use std::io::{self, Write};

use serde::Serialize;

use super::super::disk::Disk;
use super::Heads;
use super::cold::ColdIndex;
use super::summary::Summary;
use crate::backend::Scan;
use crate::record::Address;

/// Every head as of one log position, for starting after a crash.
const TABLE_FILE: &str = "checkpoint";
/// Written at a clean close: vouches for sled's files.
const SEAL_FILE: &str = "index.seal";
/// Change this with the encoding of heads or summaries. Older files are then rebuilt.
const MAGIC: &[u8] = b"PLRINDX1";

pub(in super::super) fn is_index_file(name: &str) -> bool {
    [TABLE_FILE, SEAL_FILE].contains(&name)
}

struct Checksummed<'a> {
    file: &'a mut dyn Write,
    hasher: crc32fast::Hasher,
    len: u64,
}

impl Checksummed<'_> {
    fn raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.update(bytes);
        self.len += bytes.len() as u64;
        self.file.write_all(bytes)
    }

    fn value(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.raw(&postcard::to_stdvec(value).map_err(io::Error::other)?)
    }
}

/// Returns the size of the file.
fn write(
    disk: &dyn Disk,
    name: &str,
    fill: impl Fn(&mut Checksummed<'_>) -> io::Result<()>,
) -> io::Result<u64> {
    let mut len = 0;
    disk.write_whole(name, &mut |file| {
        let mut out = Checksummed { file, hasher: crc32fast::Hasher::new(), len: 0 };
        out.raw(MAGIC)?;
        fill(&mut out)?;
        len = out.len;
        out.file.write_all(&out.hasher.finalize().to_le_bytes())
    })?;
    Ok(len)
}

fn read<T>(disk: &dyn Disk, name: &str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let bytes = disk.open(name).and_then(|file| file.read_rest(0)).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    parse(
        content
            .strip_prefix(MAGIC)
            .filter(|_| crc32fast::hash(content) == u32::from_le_bytes(*checksum))?,
    )
}

/// `cold` must hold exactly the heads that go with `summary`.
pub(super) fn write_table(
    disk: &dyn Disk,
    summary: &Summary,
    cold: &dyn ColdIndex,
) -> io::Result<u64> {
    write(disk, TABLE_FILE, |out| {
        out.value(summary)?;
        let mut scan = Scan { prefix: String::new(), after: None, limit: 4096 };
        loop {
            let heads = cold.scan(&scan).map_err(io::Error::other)?;
            let Some((last, _)) = heads.last() else { return Ok(()) };
            scan.after = Some(last.as_str().to_owned());
            out.value(&heads)?;
        }
    })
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

pub(super) fn write_seal(disk: &dyn Disk, summary: &Summary, fingerprint: u32) -> io::Result<()> {
    write(disk, SEAL_FILE, |out| out.value(&(summary, fingerprint))).map(drop)
}

pub(super) fn read_seal(disk: &dyn Disk) -> Option<(Summary, u32)> {
    read(disk, SEAL_FILE, |bytes| postcard::from_bytes(bytes).ok())
}
