//! A store's retention policy, and pins.

use super::Store;
use super::requests::{Class, Pending, Storage};
use crate::backend::{Mutation, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, DEFAULT_HISTORY, PinChange, Retention};

impl Store {
    /// The policy of this store, in all its scopes.
    pub fn retention(&self) -> Pending<Retention> {
        let address = Retention::address(self.name());
        self.client().request([address.clone()].into(), Class::Normal, |turn| async move {
            read_policy(&turn, &address).await
        })
    }

    /// Sets the policy of this store, in all its scopes. It is saved in the vault, so the tool
    /// follows it too. Versions go at the next compaction, and cannot be brought back.
    ///
    /// Setting the policy that is already there writes nothing. It works on a full disk.
    ///
    /// # Errors
    /// `NotFound` if the store is deleted, and this would cut short its 30 days.
    pub fn set_retention(&self, policy: Retention) -> Pending<()> {
        let address = Retention::address(self.name());
        self.client().request([address.clone()].into(), Class::Normal, |turn| async move {
            let value = policy.encode()?.into();
            let stored = turn.read_entry(&address).await;
            if stored.is_ok_and(|stored| stored.is_some_and(|stored| stored.value == value)) {
                return Ok(());
            }
            let keys = Address::store_prefix(address.key());
            if policy.lengthened_to(DEFAULT_HISTORY).is_some()
                && let Some(deleted) = turn
                    .barriers()
                    .await?
                    .iter()
                    .find(|barrier| barrier.is_deletion() && barrier.keys.contains(&keys))
            {
                return Err(deleted.refusal());
            }
            commit(&turn, Write::lasting(address, Some(value))).await
        })
    }

    /// Keeps a version for good, whatever the retention. It makes no new version, and works while a
    /// session holds the key.
    ///
    /// # Errors
    /// `NotFound` if the key has no such version, and `InvalidInput` past 1,000 pins on one key.
    pub fn pin(&self, key: &str, version: u64) -> Pending<()> {
        self.change_pin(key, PinChange::Pin(version))
    }

    /// Leaves a version to retention again. It is no error if it was not pinned.
    ///
    /// # Errors
    /// `NotFound` if the key has no such version.
    pub fn unpin(&self, key: &str, version: u64) -> Pending<()> {
        self.change_pin(key, PinChange::Unpin(version))
    }

    fn change_pin(&self, key: &str, change: PinChange) -> Pending<()> {
        self.on_key(key, move |turn, address| async move {
            commit(&turn, Write::entry(address, None, Mutation::Pin(change))).await
        })
    }
}

async fn read_policy(storage: &Storage, address: &Address) -> Result<Retention> {
    Retention::decode(storage.read_entry(address).await?.as_ref().map(|entry| &entry.value[..]))
}

async fn commit(storage: &Storage, write: Write) -> Result<()> {
    let refused =
        || Error::new(ErrorKind::Unavailable, "the backend refused an unconditional write");
    storage.commit(vec![write]).await?.map(drop).ok_or_else(refused)
}
