//! Finds each key's head. All of it can be rebuilt from the log.
//!
//! Heads that changed since the last checkpoint are in memory, and the rest are in sled.

mod checkpoint;
mod cold;
mod heads;
mod saved;
mod summary;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;

use self::cold::ColdIndex;
use self::heads::Heads;
pub(super) use self::saved::is_index_file;
use self::summary::Summary;
use super::disk::Disk;
use super::head::Head;
use super::log::{Location, Position};
use super::logged::{self, Logged};
use crate::backend::{Commit, Scan, StoreInfo, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Clock;
use crate::record::{Address, Revision};

/// A log record that has been synced, with the head that it follows.
pub(super) struct Durable {
    pub(super) logged: Logged,
    pub(super) old: Option<Head>,
    pub(super) location: Location,
}

pub(super) struct Index {
    state: RwLock<State>,
    disk: Arc<dyn Disk>,
    cold_path: PathBuf,
    checkpoint_bytes: u64,
    clock: Clock,
}

struct State {
    recent: Heads,
    /// On their way into `cold`, and older than `recent`.
    draining: Arc<Heads>,
    cold: Cold,
    summary: Summary,
}

#[derive(Clone)]
enum Cold {
    /// Every head is in memory.
    NotBuilt,
    Open(Arc<dyn ColdIndex>),
    Closed,
}

impl Cold {
    fn get(self) -> Result<Option<Arc<dyn ColdIndex>>> {
        match self {
            Cold::NotBuilt => Ok(None),
            Cold::Open(cold) => Ok(Some(cold)),
            Cold::Closed => Err(Error::new(ErrorKind::Closed, "the vault is closed")),
        }
    }
}

fn decode_head(encoded: &[u8]) -> Result<Option<Head>> {
    (!encoded.is_empty()).then(|| logged::decode(encoded)).transpose()
}

impl Index {
    pub(super) fn position(&self) -> Position {
        self.state.read().summary.position
    }

    pub(super) fn last_revision(&self) -> Revision {
        self.state.read().summary.last_revision
    }

    pub(super) fn recall(&self, commit: &Commit) -> Option<Verdict> {
        self.state.read().summary.lanes.recall(commit)
    }

    pub(super) fn stores(&self, scan: &Scan) -> Vec<StoreInfo> {
        self.state.read().summary.stores(scan)
    }

    pub(super) fn get(&self, address: &Address) -> Result<Option<Head>> {
        let cold = {
            let state = self.state.read();
            if let Some(encoded) = state.recent.get(address).or_else(|| state.draining.get(address))
            {
                return decode_head(encoded);
            }
            state.cold.clone()
        };
        cold.get()?.map_or(Ok(None), |cold| decode_head(&cold.get(address)?))
    }

    /// Up to `scan.limit` of the keys for which `pick` returns something.
    pub(super) fn scan<T>(
        &self,
        scan: &Scan,
        mut pick: impl FnMut(&Address, Head) -> Result<Option<T>>,
    ) -> Result<Vec<(Address, T)>> {
        let mut picked = Vec::new();
        let mut rest = scan.clone();
        while rest.limit > 0 {
            let batch = self.next_heads(&rest)?;
            let Some((last, _)) = batch.last() else { break };
            rest.after = Some(last.as_str().to_owned());
            for (address, encoded) in batch {
                if let Some(found) =
                    decode_head(&encoded)?.map_or(Ok(None), |head| pick(&address, head))?
                {
                    picked.push((address, found));
                }
            }
            rest.limit = scan.limit - picked.len();
        }
        Ok(picked)
    }

    /// The first keys of `scan` over all three layers, each from the newest layer that has it.
    fn next_heads(&self, scan: &Scan) -> Result<Vec<(Address, Box<[u8]>)>> {
        let mut merged = BTreeMap::new();
        let cold = {
            let state = self.state.read();
            for layer in [&*state.draining, &state.recent] {
                merged
                    .extend(layer.scan(scan).map(|(address, head)| (address.clone(), head.into())));
            }
            state.cold.clone()
        };
        if let Some(cold) = cold.get()? {
            for (address, head) in cold.scan(scan)? {
                merged.entry(address).or_insert(head);
            }
        }
        Ok(merged.into_iter().take(scan.limit).collect())
    }

    /// Shows `records` to readers, all at once. The log is synced up to `end`.
    pub(super) fn publish(&self, records: impl IntoIterator<Item = Durable>, end: Position) {
        let mut state = self.state.write();
        let mut encoded = Vec::with_capacity(256);
        for Durable { logged, old, location } in records {
            state.summary.note(&logged, old.as_ref(), location);
            let address = logged.address.clone();
            encoded.clear();
            if let Some(head) = Head::after(old, logged, location) {
                logged::encode(&head, &mut encoded);
            }
            state.recent.set(&address, &encoded);
        }
        state.summary.position = end;
    }
}

/// Where `scan` starts.
fn lower_bound(scan: &Scan) -> Bound<&str> {
    match &scan.after {
        Some(after) if *after >= scan.prefix => Bound::Excluded(after),
        _ => Bound::Included(&scan.prefix),
    }
}
