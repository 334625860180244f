//! The figures, as the user sees them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::ErrorKind;
use crate::host::Time;

/// A kind of request. Those of data stores, ordered stores and temporary stores count together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Operation {
    /// A read of one key or version.
    Get,
    /// A write that does not depend on the old value.
    Set,
    /// An update, an increment or a transform.
    Update,
    /// A removal of one key.
    Remove,
    /// A page of stores, keys, versions or scores.
    List,
    /// Taking a [`SessionLock`](crate::SessionLock), with the wait for it.
    Lock,
    /// A player's load, with the wait for their lock.
    Load,
    /// A player's save, from its turn in the key's queue on.
    Save,
    /// A receipt or a gift.
    Receipt,
    /// The commit of a trade.
    Trade,
}

impl Operation {
    pub(super) const ALL: [Self; 10] = {
        use Operation::*;
        [Get, Set, Update, Remove, List, Lock, Load, Save, Receipt, Trade]
    };
}

/// One open vault's figures. Counts run from when it was opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Its [`server_name`](crate::VaultBuilder::server_name).
    pub server: String,
    /// Tells it from others of that name, and from its own earlier runs.
    pub run: Uuid,
    /// When they were taken, by [`Vault::now`](crate::Vault::now).
    pub taken: Time,
    /// The requests that are over, for each operation that has had any.
    pub requests: Vec<RequestMetrics>,
    /// Requests that are running or waiting in the queues of keys.
    pub queued: u64,
    /// Attempts that failed and were made again.
    pub retries: u64,
    /// Writes that a lock refused, and joins and locks that had to wait for one.
    pub lock_conflicts: u64,
    /// Commits that were applied, the vault's own among them.
    pub commits: u64,
    /// Bytes of values and changes in those commits.
    pub bytes_written: u64,
    /// Bytes of records' values that were read.
    pub bytes_read: u64,
    /// Sessions that have not ended.
    pub sessions: u64,
    /// Those of them that have unsaved changes.
    pub unsaved_sessions: u64,
    /// The age of the oldest unsaved change, or zero. Changes are not timed, so it counts from when that
    /// session was last known to be saved, and can be too high by up to its autosave interval.
    pub oldest_unsaved: Duration,
}

/// The requests of one operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RequestMetrics {
    /// What they were.
    pub operation: Operation,
    /// How many succeeded.
    pub succeeded: u64,
    /// How many failed with each kind of error. A transform's own error counts as `Rejected`.
    pub failed: Vec<(ErrorKind, u64)>,
    /// How many took up to each of [`LATENCIES`](Self::LATENCIES) and more than the one before, and last how
    /// many took longer. Waiting and retries count.
    pub by_latency: Vec<u64>,
    /// The time that they took in all.
    pub time: Duration,
}

impl RequestMetrics {
    /// The bounds of [`by_latency`](Self::by_latency), from 100 µs to 10 s.
    pub const LATENCIES: [Duration; 16] = {
        let (mut bounds, mut index) = ([Duration::ZERO; 16], 0);
        while index < bounds.len() {
            let micros = [100, 250, 500][index % 3] * 10u64.pow(index as u32 / 3);
            bounds[index] = Duration::from_micros(micros);
            index += 1;
        }
        bounds
    };
}

/// How much a vault holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Data stores.
    pub stores: u64,
    /// Their keys that hold a value.
    pub keys: u64,
    /// Encoded size of those values, without history.
    pub value_bytes: u64,
    /// Size of the directory's files or of the tables, with history and indexes. `None` on a test backend.
    pub disk_bytes: Option<u64>,
}
