//! Plain sled. On Linux its flush does not sync, so it is shown but is no peer.

use std::path::Path;

use anyhow::Result;

use super::peer::layout::{sorted_key, sorted_version};
use super::peer::{Put, Reader, Store};
use super::{CACHE_BYTES, Shape, Version};

const RETRY_AFTER: std::time::Duration = std::time::Duration::from_millis(50);

#[derive(Clone)]
pub struct Sled(sled::Db);

impl Store for Sled {
    const NAME: &str = "sled-not-durable";
    const IS_DURABLE: bool = false;
    type Reader = Self;

    fn open(folder: &Path, _shape: Shape) -> Result<(Self, Self)> {
        let config = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES);
        let config = config.mode(sled::Mode::HighThroughput).flush_every_ms(None);
        // Its threads let go of the folder some time after it is dropped.
        let opened = (0..100)
            .find_map(|_| config.open().inspect_err(|_| std::thread::sleep(RETRY_AFTER)).ok());
        let store = Self(opened.map_or_else(|| config.open(), Ok)?);
        Ok((store.clone(), store))
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        for put in batch {
            self.0.insert(sorted_key(&put.key, put.version), &put.value[..])?;
        }
        Ok(self.0.flush().map(drop)?)
    }
}

impl Reader for Sled {
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>> {
        if let Version::Number(number) = version {
            return Ok(self.0.get(sorted_key(key, number))?.map(|value| take(number, &value)));
        }
        let found = self.0.get_gt(sorted_key(key, u64::MAX))?;
        Ok(found.and_then(|(found, value)| Some(take(sorted_version(key, &found)?, &value))))
    }
}
