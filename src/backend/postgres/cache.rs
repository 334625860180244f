//! What this process last saw of some keys, so that a save takes one round trip.
//!
//! Any of it may be out of date. A write checks the stamp that it rests on, and a read always asks.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::unsync::Cache as Map;

use super::head::{Head, Key};
use crate::host::Time;
use crate::record::Address;
use crate::value::Document;

const BOOKKEEPING: usize = 160;

pub(super) struct Cache {
    /// Apart from the values, so that large ones do not push out the keys of live players.
    keys: Mutex<Map<Address, Arc<Key>, BySize>>,
    /// Each with the time of its version.
    values: Mutex<Map<Address, (Time, Document), BySize>>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Address, Arc<Key>> for BySize {
    fn weight(&self, address: &Address, key: &Arc<Key>) -> u64 {
        let varying = match &key.head {
            Some(Head::Entry { value, .. }) => value.len(),
            _ => key.latest().map_or(0, |latest| latest.info.metadata.len()),
        };
        (address.as_str().len() + varying + 4 * BOOKKEEPING) as u64
    }
}

impl Weighter<Address, (Time, Document)> for BySize {
    fn weight(&self, address: &Address, (_, value): &(Time, Document)) -> u64 {
        (address.as_str().len() + value.as_msgpack().len() + BOOKKEEPING) as u64
    }
}

impl Cache {
    pub(super) fn new(bytes: u64) -> Self {
        Self {
            keys: Map::with_weighter(bytes / 8, BySize).into(),
            values: Map::with_weighter(bytes - bytes / 8, BySize).into(),
        }
    }

    pub(super) fn key(&self, address: &Address) -> Option<Arc<Key>> {
        self.keys.lock().get(address).cloned()
    }

    pub(super) fn value(&self, address: &Address) -> Option<(Time, Document)> {
        self.values.lock().get(address).cloned()
    }

    /// `value` is that of the key's newest version, if it is at hand.
    pub(super) fn note(&self, address: &Address, key: Arc<Key>, value: Option<Document>) {
        let time = key.latest().map(|latest| latest.info.time);
        match time.zip(value) {
            Some(value) => self.values.lock().insert(address.clone(), value),
            None => {
                drop(self.values.lock().remove_if(address, |(cached, _)| Some(*cached) != time))
            }
        }
        self.keys.lock().insert(address.clone(), key);
    }

    pub(super) fn forget(&self, address: &Address) {
        self.keys.lock().remove(address);
    }

    pub(super) fn forget_with_value(&self, address: &Address) {
        self.forget(address);
        self.values.lock().remove(address);
    }
}
