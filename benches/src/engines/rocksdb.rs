//! RocksDB, with values in blob files.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rocksdb::{BlockBasedOptions, Cache, DB, DBCompressionType, Options, WriteBatch, WriteOptions};

use super::peer::layout::{sorted_key, sorted_version};
use super::peer::{Put, Reader, Store};
use super::{CACHE_BYTES, Shape, Version};

#[derive(Clone)]
pub struct RocksDb(Arc<DB>);

impl Store for RocksDb {
    const NAME: &str = "rocksdb";
    type Reader = Self;

    fn open(folder: &Path, shape: Shape) -> Result<(Self, Self)> {
        let (mut options, mut blocks) = (Options::default(), BlockBasedOptions::default());
        let cache = Cache::new_lru_cache(CACHE_BYTES as usize);
        blocks.set_block_cache(&cache);
        options.create_if_missing(true);
        options.set_block_based_table_factory(&blocks);
        options.set_compression_type(DBCompressionType::Lz4);
        options.set_enable_blob_files(true);
        options.set_min_blob_size(1 << 10);
        options.set_blob_compression_type(DBCompressionType::Lz4);
        options.set_blob_cache(&cache);
        options.set_max_write_buffer_number(4);
        if shape.in_flight == 1 {
            // Only a log that has been filled once can be recycled.
            options.set_write_buffer_size(1 << 20);
        }
        // A log that is written over needs no sync of its length.
        options.set_recycle_log_file_num(8);
        let store = Self(DB::open(&options, folder)?.into());
        Ok((store.clone(), store))
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        let mut writes =
            WriteBatch::with_capacity_bytes(batch.iter().map(|put| put.value.len() + 64).sum());
        batch.iter().for_each(|put| writes.put(sorted_key(&put.key, put.version), &put.value));
        let mut options = WriteOptions::default();
        options.set_sync(true);
        Ok(self.0.write_opt(writes, &options)?)
    }

    fn close(self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}

impl Reader for RocksDb {
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>> {
        if let Version::Number(number) = version {
            return Ok(self
                .0
                .get_pinned(sorted_key(key, number))?
                .map(|value| take(number, &value)));
        }
        let mut entries = self.0.raw_iterator();
        entries.seek(sorted_key(key, u64::MAX));
        entries.status()?;
        Ok(entries.item().and_then(|(found, value)| Some(take(sorted_version(key, found)?, value))))
    }
}
