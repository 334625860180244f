//! Turns log records into values, and values into log records.

mod history;
mod pack;

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::corrupt;
use super::head::Latest;
use super::log::{Location, Segments};
use super::logged::{self, Form};
use crate::delta::rebuild;
use crate::error::Result;
use crate::record::Address;
use crate::value::Document;

pub(super) struct Versions {
    segments: Arc<Segments>,
    /// Current values. Each names its log record, so a stale one is never served.
    cache: Mutex<Cache<Address, (Location, Document), BySize>>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Address, (Location, Document)> for BySize {
    fn weight(&self, address: &Address, (_, value): &(Location, Document)) -> u64 {
        const BOOKKEEPING: usize = 160;
        (address.as_str().len() + value.as_msgpack().len() + BOOKKEEPING) as u64
    }
}

impl Versions {
    pub(super) fn new(segments: Arc<Segments>, cache_bytes: u64) -> Self {
        Self { segments, cache: Mutex::new(Cache::with_weighter(cache_bytes, BySize)) }
    }

    /// The value of a key's newest version, or `None` for a tombstone.
    pub(super) fn current(&self, address: &Address, latest: &Latest) -> Result<Option<Document>> {
        if let Some(value) = self.cached(address, latest) {
            return Ok(Some(value));
        }
        let value = self.load(address, latest.top.location)?;
        self.remember(address, latest.top.location, value.clone());
        Ok(value)
    }

    fn cached(&self, address: &Address, latest: &Latest) -> Option<Document> {
        let cache = self.cache.lock();
        cache
            .get(address)
            .filter(|(location, _)| *location == latest.top.location)
            .map(|(_, value)| value.clone())
    }

    /// Notes a key's current value, or that it is not at hand.
    pub(super) fn remember(&self, address: &Address, location: Location, value: Option<Document>) {
        match value {
            Some(value) => self.cache.lock().insert(address.clone(), (location, value)),
            None => drop(self.cache.lock().remove(address)),
        }
    }

    fn load(&self, address: &Address, location: Location) -> Result<Option<Document>> {
        // The current value may rest on the same damage. Without its cached copy, the next write
        // finds that out and stores its value whole.
        self.read_chain(address, location).inspect_err(|_| self.remember(address, location, None))
    }

    /// Reads the version at `location`, through its deltas down to a full copy.
    fn read_chain(&self, address: &Address, location: Location) -> Result<Option<Document>> {
        let broken = || corrupt(format_args!("the value at {} cannot be rebuilt", location.start));
        let mut deltas = Vec::new();
        let mut len = None;
        let mut next = location;
        let base = loop {
            let (record, body) = logged::read(&self.segments, address, next)?;
            let version = record.version().ok_or_else(broken)?;
            let size = version.info.size.unwrap_or(0) as usize;
            len.get_or_insert(size);
            match version.form {
                Form::Tombstone if deltas.is_empty() => return Ok(None),
                Form::Plain => break body,
                Form::Lz4 => {
                    break lz4_flex::block::decompress(&body, size).map_err(|_| broken())?.into();
                }
                // Bases lie further back in the log, so this ends.
                Form::Delta { base } if base.start < next.start => {
                    deltas.push(body);
                    next = base;
                }
                _ => return Err(broken()),
            }
        };
        let value: Bytes = if deltas.is_empty() {
            base
        } else {
            let chain: Vec<_> = deltas.iter().rev().map(|delta| &delta[..]).collect();
            rebuild(&base, &chain, len.unwrap_or(0)).ok_or_else(broken)?.into()
        };
        Ok(Some(Document::trusted(value)))
    }
}
