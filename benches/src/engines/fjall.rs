//! fjall, a log-structured merge tree, with and without key-value separation.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use fjall::compaction::Leveled;
use fjall::config::{BlockSizePolicy, CompressionPolicy};
use fjall::{
    CompressionType, Database, Keyspace, KeyspaceCreateOptions, KvSeparationOptions, PersistMode,
};

use super::peer::layout::{sorted_key, sorted_version};
use super::peer::{Put, Reader, Store};
use super::{Access, CACHE_BYTES, Shape, Version};

/// A key's versions lie side by side, so in a large block lz4 removes most of what they share.
/// Reading one costs the whole block, so the workloads that read get the default.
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
    fn options(shape: Shape) -> KeyspaceCreateOptions {
        let options = KeyspaceCreateOptions::default();
        if SEPARATE {
            let blobs = KvSeparationOptions::default().compression(CompressionType::Lz4);
            return options.with_kv_separation(Some(blobs));
        }
        if shape.access != Access::Writes {
            return options;
        }
        let mut compaction = Leveled::default();
        if !shape.is_small() {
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

    type Reader = Keyspace;

    fn open(folder: &Path, shape: Shape) -> Result<(Self, Keyspace)> {
        let mut builder = Database::builder(folder)
            .cache_size(CACHE_BYTES)
            // The journal is compressed on the commit path, which costs more than it saves.
            .journal_compression(CompressionType::None);
        if SEPARATE && shape.is_small() {
            // There is little to compact, and more workers only take time from the writer.
            builder = builder.worker_threads(1);
        }
        let database = builder.open()?;
        let versions = database.keyspace("versions", || Self::options(shape))?;
        Ok((Self { versions: versions.clone(), database }, versions))
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        // fdatasync is the cheapest mode that survives a power cut.
        let mut writes = self.database.batch().durability(Some(PersistMode::SyncData));
        for put in batch {
            // With fjall's `bytes_1` feature this shares the value instead of copying it.
            writes.insert(&self.versions, sorted_key(&put.key, put.version), put.value.clone());
        }
        Ok(writes.commit()?)
    }

    fn close(self) -> Result<()> {
        // Dropping does not flush, which would leave the newest versions uncompressed in the journal.
        Ok(self.versions.rotate_memtable_and_wait()?)
    }
}

impl Reader for Keyspace {
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>> {
        if let Version::Number(number) = version {
            return Ok(self.get(sorted_key(key, number))?.map(|value| take(number, &value)));
        }
        let newest = self.range(sorted_key(key, u64::MAX)..=sorted_key(key, 0)).next();
        let newest = newest.map(|entry| entry.into_inner()).transpose()?;
        Ok(newest.and_then(|(found, value)| Some(take(sorted_version(key, &found)?, &value))))
    }
}
