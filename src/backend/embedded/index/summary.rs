//! What the log adds up to, apart from each key's head.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::super::head::{Head, Latest};
use super::super::log::{Location, Position};
use super::super::logged::Logged;
use super::super::totals::Totals;
use crate::backend::{Scan, Span, StoreInfo};
use crate::host::Time;
use crate::record::VersionInfo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) vault: Uuid,
    /// How much of the log this covers.
    pub(super) position: Position,
    pub(super) totals: Totals,
    /// Log bytes since the last checkpoint, and the size of that checkpoint.
    pub(super) tail_bytes: u64,
    pub(super) table_bytes: u64,
    pub(super) stores: BTreeMap<String, Usage>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Usage {
    keys: u64,
    deleted_keys: u64,
    bytes: u64,
    created: Time,
    updated: Time,
}

impl Summary {
    pub(super) fn new(vault: Uuid, position: Position, totals: Totals) -> Self {
        Self { vault, position, totals, tail_bytes: 0, table_bytes: 0, stores: BTreeMap::new() }
    }

    pub(super) fn note(&mut self, logged: &Logged, old: Option<&Head>, location: Location) {
        self.totals.note(logged);
        self.tail_bytes += u64::from(location.len);
        let Some(version) = logged.version() else { return };
        self.count(logged.address.store(), &version.info, logged.time, old.and_then(Head::latest));
    }

    /// Counts `new` in place of `old`, for a key of `store` that was there at `since`.
    pub(super) fn count(
        &mut self,
        store: &str,
        new: &VersionInfo,
        since: Time,
        old: Option<&Latest>,
    ) {
        let usage = match self.stores.get_mut(store) {
            Some(usage) => usage,
            None => self
                .stores
                .entry(store.to_owned())
                .or_insert(Usage { created: since, ..Usage::default() }),
        };
        usage.created = usage.created.min(since);
        usage.updated = usage.updated.max(new.time);
        usage.count(new.size, 1);
        old.iter().for_each(|old| usage.count(old.info.size, -1));
    }

    /// Takes away a purged key whose newest version was `last`. A store goes with its last key.
    pub(super) fn uncount(&mut self, store: &str, last: &VersionInfo) {
        let Some(usage) = self.stores.get_mut(store) else { return };
        usage.count(last.size, -1);
        if (usage.keys, usage.deleted_keys) == (0, 0) {
            self.stores.remove(store);
        }
    }

    pub(super) fn stores(&self, scan: &Scan) -> Vec<StoreInfo> {
        let describe = |(name, usage): (&String, &Usage)| {
            let Usage { keys, deleted_keys, bytes, created, updated } = *usage;
            StoreInfo { name: name.clone(), keys, deleted_keys, bytes, created, updated }
        };
        let span = Span::from(scan);
        span.take(self.stores.range::<str, _>(span.bounds())).map(describe).collect()
    }
}

impl Usage {
    /// Adds or takes away one key whose value has `size`.
    fn count(&mut self, size: Option<u32>, sign: i64) {
        let keys = if size.is_some() { &mut self.keys } else { &mut self.deleted_keys };
        *keys = keys.saturating_add_signed(sign);
        self.bytes = self.bytes.saturating_add_signed(sign * i64::from(size.unwrap_or(0)));
    }
}
