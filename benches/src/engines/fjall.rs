//! fjall, a log-structured merge tree, with and without key-value separation.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use fjall::compaction::Leveled;
use fjall::config::{BlockSizePolicy, CompressionPolicy};
use fjall::{
    CompressionType, Database, Keyspace, KeyspaceCreateOptions, KvSeparationOptions, PersistMode,
};

use super::peer::{Put, Store, is_small};
use super::{CACHE_BYTES, Version};

/// A key's versions lie side by side, so in a large block lz4 removes most of what they share.
/// Reading one costs the whole block: a workload that times reads should try smaller ones.
const BLOCK_BYTES: u32 = 256 << 10;

/// Large records fill a memtable so often that the default of 4 would compact all the time.
/// fjall starts to stall writes at 20.
const LARGE_RECORD_L0_TABLES: u8 = 16;

/// With `SEPARATE`, values go to blob files, and compaction moves only the keys.
pub struct Fjall<const SEPARATE: bool> {
    versions: Keyspace,
    database: Database,
}

impl<const SEPARATE: bool> Fjall<SEPARATE> {
    /// Both kinds compress when they flush, off the commit path, which saves disk and costs no speed.
    fn options(record_bytes: usize) -> KeyspaceCreateOptions {
        let options = KeyspaceCreateOptions::default();
        if SEPARATE {
            let blobs = KvSeparationOptions::default().compression(CompressionType::Lz4);
            return options.with_kv_separation(Some(blobs));
        }
        let mut compaction = Leveled::default();
        if !is_small(record_bytes) {
            compaction = compaction.with_l0_threshold(LARGE_RECORD_L0_TABLES);
        }
        options
            .data_block_compression_policy(CompressionPolicy::all(CompressionType::Lz4))
            .data_block_size_policy(BlockSizePolicy::all(BLOCK_BYTES))
            .compaction_strategy(Arc::new(compaction))
    }
}

impl<const SEPARATE: bool> Store for Fjall<SEPARATE> {
    const NAME: &str = if SEPARATE { "fjall-kv" } else { "fjall" };

    fn open(folder: &Path, record_bytes: usize) -> Result<Self> {
        let mut builder = Database::builder(folder)
            .cache_size(CACHE_BYTES)
            // The journal is compressed on the commit path, which costs more than it saves.
            .journal_compression(CompressionType::None);
        if SEPARATE && is_small(record_bytes) {
            // There is little to compact, and more workers only take time from the writer.
            builder = builder.worker_threads(1);
        }
        let database = builder.open()?;
        let versions = database.keyspace("versions", || Self::options(record_bytes))?;
        Ok(Self { versions, database })
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        // fdatasync is the cheapest mode that survives a power cut.
        let mut writes = self.database.batch().durability(Some(PersistMode::SyncData));
        for put in batch {
            // With fjall's `bytes_1` feature this shares the value instead of copying it.
            writes.insert(&self.versions, entry_key(&put.key, put.version), put.value.clone());
        }
        Ok(writes.commit()?)
    }

    fn read(&self, key: &str, version: Version) -> Result<Option<(u64, Bytes)>> {
        if let Version::Number(number) = version {
            let value = self.versions.get(entry_key(key, number))?;
            return Ok(value.map(|value| (number, value.into())));
        }
        let all = entry_key(key, u64::MAX)..=entry_key(key, 0);
        let Some(entry) = self.versions.range(all).next() else {
            return Ok(None);
        };
        let (found, value) = entry.into_inner()?;
        let number = found.last_chunk().context("a key without a version")?;
        Ok(Some((!u64::from_be_bytes(*number), value.into())))
    }

    fn close(self) -> Result<()> {
        // Dropping does not flush, which would leave the newest versions uncompressed in the journal.
        Ok(self.versions.rotate_memtable_and_wait()?)
    }
}

/// Sorts a key's versions together, newest first, so that the latest is one forward seek away.
fn entry_key(key: &str, version: u64) -> Vec<u8> {
    [key.as_bytes(), &[0], &(!version).to_be_bytes()].concat()
}
