//! What keeps keys closed: locks and barriers.

use super::pipeline::{InFlight, pipelined};
use super::{KeyName, Records};
use crate::backend::RecordState;
use crate::error::Result;
use crate::record::{Address, Reason};
use crate::store::locks::{evict, live_lock};
use crate::store::requests::Turn;
use crate::store::{LockInfo, Store};

/// The live locks on `records`, in order of key.
pub fn locks(records: &Records) -> impl Iterator<Item = Result<(KeyName, LockInfo)>> {
    let requests = with_a_lock(records.states()).map(|listed| {
        let (address, state) = listed?;
        let request = records.start(|turn| async move {
            Ok(live_lock(&turn, &state)
                .await?
                .map(|lock| (KeyName::of(&address), LockInfo::of(lock))))
        });
        Ok(InFlight { request, bytes: 0 })
    });
    pipelined(requests).filter_map(Result::transpose)
}

/// Keeps errors, and locks that have lapsed.
pub(super) fn with_a_lock(
    keys: impl Iterator<Item = Result<(Address, RecordState)>>,
) -> impl Iterator<Item = Result<(Address, RecordState)>> {
    keys.filter(|listed| !matches!(listed, Ok((_, RecordState { lock: None, .. }))))
}

/// Asks the holder of `key` to save and let go. If it has not after five seconds, the lock is taken away,
/// and its unsaved changes are lost.
pub fn unlock(store: &Store, key: &str) -> Result<()> {
    let address = store.address(key)?;
    let unlock = |turn: Turn| async move {
        evict(&turn, &address).await.map_err(|error| error.about(address))
    };
    Records::of_key(store, key)?.start(unlock).wait()
}

/// A sentence for each unfinished job that keeps keys of the vault closed, and for each deleted store.
pub fn barriers(records: &Records) -> Result<Vec<String>> {
    let barriers = records.start(|turn| async move { turn.barriers().await }).wait()?;
    let closing = barriers.iter().filter(|barrier| !matches!(barrier.reason, Reason::Erased(_)));
    Ok(closing.map(ToString::to_string).collect())
}
