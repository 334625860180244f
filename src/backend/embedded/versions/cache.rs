//! The current values of recently used keys, and the keys whose stored value is in doubt.

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::super::log::Location;
use crate::backend::history::Form;
use crate::record::Address;
use crate::value::Document;

pub(in super::super) struct ValueCache(Mutex<State>);

struct State {
    /// Each names its log record, so a stale one is never served.
    values: Cache<Address, (Location, Document), BySize>,
    distrusted: foldhash::HashSet<Address>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Address, (Location, Document)> for BySize {
    fn weight(&self, address: &Address, (_, value): &(Location, Document)) -> u64 {
        const BOOKKEEPING: usize = 160;
        (address.as_str().len() + value.as_msgpack().len() + BOOKKEEPING) as u64
    }
}

impl ValueCache {
    pub(super) fn new(bytes: u64) -> Self {
        Self(Mutex::new(State {
            values: Cache::with_weighter(bytes, BySize),
            distrusted: Default::default(),
        }))
    }

    pub(in super::super) fn get(&self, address: &Address, location: Location) -> Option<Document> {
        let state = self.0.lock();
        state.values.get(address).filter(|(at, _)| *at == location).map(|(_, value)| value.clone())
    }

    pub(super) fn insert(&self, address: &Address, location: Location, value: Document) {
        self.0.lock().values.insert(address.clone(), (location, value));
    }

    /// Notes a key's new version, with its value if that is at hand.
    pub(in super::super) fn note_written(
        &self,
        address: &Address,
        location: Location,
        form: Form,
        value: Option<Document>,
    ) {
        let mut state = self.0.lock();
        match value {
            Some(value) => state.values.insert(address.clone(), (location, value)),
            None => drop(state.values.remove(address)),
        }
        if !matches!(form, Form::Delta) {
            state.distrusted.remove(address);
        }
    }

    /// Has the key's next version stored whole. A delta might rest on damage, and be lost with it.
    pub(in super::super) fn distrust(&self, address: &Address) {
        let mut state = self.0.lock();
        state.values.remove(address);
        state.distrusted.insert(address.clone());
    }

    pub(in super::super) fn evict(&self, address: &Address) {
        self.0.lock().values.remove(address);
    }

    pub(in super::super) fn forget(&self, address: &Address) {
        let mut state = self.0.lock();
        state.values.remove(address);
        state.distrusted.remove(address);
    }

    pub(super) fn is_trusted(&self, address: &Address) -> bool {
        !self.0.lock().distrusted.contains(address)
    }
}
