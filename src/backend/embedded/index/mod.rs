//! Finds each key's head. All of it can be rebuilt from the archive and the log.
//!
//! Heads that changed since the last checkpoint are in memory, and the rest are in sled.

mod checkpoint;
mod cold;
mod count;
mod heads;
mod purge;
mod saved;
mod scan;
mod simulated;
mod sled;
mod snapshot;
mod start;
mod summary;
mod tallies;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

pub(super) use self::cold::ColdHome;
use self::cold::ColdIndex;
use self::heads::Heads;
pub(super) use self::purge::Purged;
use self::purge::Saving;
pub(super) use self::saved::is_index_file;
pub(crate) use self::simulated::SimulatedSled;
pub(super) use self::sled::SledHome;
pub(super) use self::snapshot::Snapshot;
pub(super) use self::start::{IndexSite, SavedUse};
use self::summary::Summary;
use self::tallies::{Standing, Tallies};
use super::format;
use super::head::Head;
use super::log::{Location, Position};
use super::logged::Logged;
use crate::backend::{Commit, Scan, StoreInfo, Verdict, closed};
use crate::error::Result;
use crate::record::{Address, Revision};

/// A log record that has been synced, with the head that it follows.
pub(super) struct Durable {
    pub(super) logged: Logged,
    pub(super) old: Option<Head>,
    pub(super) location: Location,
}

pub(super) struct Index {
    state: RwLock<State>,
    site: IndexSite,
    /// Held while the files are written or deleted.
    saving: Mutex<Saving>,
}

struct State {
    recent: Heads,
    /// On their way into `cold`, and older than `recent`.
    draining: Arc<Heads>,
    cold: Cold,
    summary: Summary,
    tallies: Tallies,
    /// While there is a snapshot: the heads that have changed since, as they were.
    overwritten: Option<Heads>,
}

#[derive(Clone)]
enum Cold {
    /// Every head is in memory.
    NotBuilt,
    Open(Arc<dyn ColdIndex>),
    Closed,
}

impl State {
    fn in_memory(&self, address: &Address) -> Option<&[u8]> {
        self.recent.get(address).or_else(|| self.draining.get(address))
    }
}

impl Cold {
    fn get(self) -> Result<Option<Arc<dyn ColdIndex>>> {
        match self {
            Cold::NotBuilt => Ok(None),
            Cold::Open(cold) => Ok(Some(cold)),
            Cold::Closed => Err(closed()),
        }
    }
}

/// A key that holds nothing has an empty head.
fn encode_head<'a>(head: Option<&Head>, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    head.iter().for_each(|head| format::encode(head, buffer));
    buffer
}

fn decode_head(encoded: &[u8]) -> Result<Option<Head>> {
    (!encoded.is_empty()).then(|| format::decode(encoded)).transpose()
}

impl Index {
    pub(super) fn position(&self) -> Position {
        self.state.read().summary.position
    }

    pub(super) fn last_revision(&self) -> Revision {
        self.state.read().summary.totals.last_revision
    }

    pub(super) fn recall(&self, commit: &Commit) -> Option<Verdict> {
        self.state.read().summary.totals.lanes.recall(commit)
    }

    pub(super) fn stores(&self, scan: &Scan) -> Vec<StoreInfo> {
        self.state.read().summary.stores(scan)
    }

    pub(super) fn get(&self, address: &Address) -> Result<Option<Head>> {
        let cold = {
            let state = self.state.read();
            if let Some(encoded) = state.in_memory(address) {
                return decode_head(encoded);
            }
            state.cold.clone()
        };
        cold.get()?.map_or(Ok(None), |cold| decode_head(&cold.get(address)?))
    }

    /// The head, if it can be had without waiting for sled or for another thread.
    pub(super) fn at_hand(&self, address: &Address) -> Option<Head> {
        decode_head(self.state.try_read()?.in_memory(address)?).ok()?
    }

    /// Takes a head that is read often from sled into memory, until the next checkpoint.
    pub(super) fn keep_at_hand(&self, address: &Address) {
        /// Each is written to sled again, which must not hold up a close.
        const MOST_HEADS: usize = 16 << 10;
        let (cold, draining) = match &*self.state.read() {
            state @ State { cold: Cold::Open(cold), recent, draining, .. }
                if recent.len() < MOST_HEADS && state.in_memory(address).is_none() =>
            {
                (cold.clone(), draining.clone())
            }
            _ => return,
        };
        let Ok(head) = cold.get(address) else { return };
        let mut state = self.state.write();
        // A newer head is in memory, unless a checkpoint has come between.
        if Arc::ptr_eq(&draining, &state.draining)
            && matches!(state.cold, Cold::Open(_))
            && state.in_memory(address).is_none()
        {
            state.recent.set(address, &head);
        }
    }

    /// Drops the head of an entry that compaction has dropped, if it still has `revision`. The
    /// caller holds the log, so that nothing is published meanwhile.
    pub(super) fn forget(&self, address: &Address, revision: Revision) -> Result<()> {
        if self.get(address)?.is_some_and(|head| head.revision() == revision) {
            let mut state = self.state.write();
            state.recent.set(address, &[]);
            // It takes memory until the next checkpoint, and so brings that nearer.
            state.summary.tail_bytes += address.as_str().len() as u64;
        }
        Ok(())
    }

    /// Shows `records` to readers, all at once. The log is synced up to `end`.
    pub(super) fn publish(&self, records: impl IntoIterator<Item = Durable>, end: Position) {
        let mut state = self.state.write();
        let mut encoded = Vec::with_capacity(256);
        for Durable { logged, old, location } in records {
            state.summary.note(&logged, old.as_ref(), location);
            let address = logged.address.clone();
            if let Some(overwritten) =
                state.overwritten.as_mut().filter(|kept| kept.get(&address).is_none())
            {
                overwritten.set(&address, encode_head(old.as_ref(), &mut encoded));
            }
            let (revision, before) = (logged.revision, Standing::of(old.as_ref()));
            let head = Head::after(old, logged, location);
            state.tallies.note(address.as_str(), revision, before, Standing::of(head.as_ref()));
            state.recent.set(&address, encode_head(head.as_ref(), &mut encoded));
        }
        state.summary.position = end;
    }
}
