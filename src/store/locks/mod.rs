//! Session locks: at most one holder may use a key, and one that was displaced never again.

mod acquire;
mod amendment;
mod evict;
mod lease;
mod mailbox;
mod session_lock;

pub use acquire::LockOptions;
pub(crate) use acquire::{Acquired, acquire, release_soon};
pub(crate) use amendment::{Amendment, Answer, Envelope, Step};
pub(crate) use evict::evict;
pub(crate) use lease::Lease;
pub(crate) use mailbox::{Letter, Mailbox, Recipient, letters_about};
pub use session_lock::SessionLock;

use super::Store;
pub(crate) use super::access::Access;
use super::requests::{Pending, Storage};
use crate::backend::{Backend, Fetch, RecordState, Watched};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::Lock;

/// A live lock on a key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LockInfo {
    /// The [`server_name`](crate::VaultBuilder::server_name) of the vault that holds it.
    pub holder: String,
    /// When it lapses unless it is refreshed, if it has its own expiry.
    pub deadline: Option<Time>,
}

impl LockInfo {
    pub(crate) fn of(lock: &Lock) -> Self {
        Self { holder: lock.holder.clone(), deadline: lock.deadline }
    }
}

impl Store {
    /// Who holds `key`. `None` if it is free, or if its lock has lapsed.
    pub fn lock_info(&self, key: &str) -> Pending<Option<LockInfo>> {
        self.on_key(key, |turn, address| async move {
            let state = turn.read(&address, Fetch::InfoOnly).await?;
            let live = live_lock(&turn, &state).await?;
            Ok(live.map(LockInfo::of))
        })
    }
}

/// The record's lock, unless its deadline or its lease has lapsed.
pub(crate) async fn live_lock<'a>(
    storage: &Storage,
    state: &'a RecordState,
) -> Result<Option<&'a Lock>> {
    let client = &storage.client;
    let Some(lock) =
        state.lock.as_ref().filter(|lock| !lock.is_past_deadline(client.backend.now()))
    else {
        return Ok(None);
    };
    let is_live =
        lock.lease == client.lease.id || storage.read_entry(&lock.lease.address()).await?.is_some();
    Ok(is_live.then_some(lock))
}

/// Never completes if the watch fails, as the caller polls too.
async fn heard(backend: &dyn Backend, watched: &Watched) {
    if backend.watch(watched).await.is_err() {
        std::future::pending().await
    }
}

pub(crate) fn locked_by(lock: &Lock) -> Error {
    Error::new(
        ErrorKind::SessionLocked,
        format_args!("it is locked by a session of {:?}", lock.holder),
    )
}

pub(super) fn lost_lock(now_held: Option<&Lock>) -> Error {
    let taker = now_held.map(|lock| format!("; {:?} has it now", lock.holder)).unwrap_or_default();
    Error::new(ErrorKind::LockLost, format_args!("the lock was taken over or released{taker}"))
}
