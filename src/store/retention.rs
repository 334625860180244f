//! A store's retention policy, pins and snapshots.

use futures_util::future::try_join_all;

use super::requests::{Class, Conflicts, Keys, Pending, Storage};
use super::{Store, Vault};
use crate::backend::{Mutation, Scan, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, DEFAULT_HISTORY, PinChange, Retention, Revision};

const STORES_AT_ONCE: usize = 256;

impl Store {
    /// The policy of this store, in all its scopes.
    pub fn retention(&self) -> Pending<Retention> {
        let address = Retention::address(self.name());
        self.client().request([address.clone()].into(), Class::Normal, |turn| async move {
            Ok(read_policy(&turn, &address).await?.with_snapshots_of(Retention::default()))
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
            let mut conflicts = Conflicts::default();
            while !try_to_set(&turn, &address, &policy).await? {
                conflicts.count()?;
            }
            Ok(())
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

impl Vault {
    /// Keeps every key as it is now from being thinned, and returns the moment. A read or a
    /// [rollback](crate::admin::Rewind::rollback) to it is then exact, for as long as the store keeps
    /// history. Take one before a risky update.
    ///
    /// It copies nothing, and writes one small entry for each store. The last 32 snapshots count.
    pub fn snapshot(&self) -> Pending<Time> {
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            let moment = turn.made();
            let mark = |stored: Option<&[u8]>| {
                Ok(((), Some(Retention::decode(stored)?.with_snapshot(moment))))
            };
            let mut scan = Scan { prefix: String::new(), after: None, limit: STORES_AT_ONCE };
            loop {
                let stores = turn.query(|backend| backend.scan_stores(&scan)).await?;
                let Some(last) = stores.last() else { return Ok(moment) };
                let policies = Vec::from_iter(stores.iter().map(|of| Retention::address(&of.name)));
                try_join_all(policies.iter().map(|policy| turn.rewrite_entry(policy, mark)))
                    .await?;
                scan.after = Some(last.name.clone());
            }
        })
    }
}

/// Returns `false` if another process changed the entry meanwhile, as a snapshot does.
async fn try_to_set(storage: &Storage, address: &Address, policy: &Retention) -> Result<bool> {
    // A damaged entry is replaced, whatever it held.
    let (seen, stored) = match storage.read_entry(address).await {
        Ok(Some(entry)) => (Some(entry.revision), Some(entry.value)),
        Ok(None) => (Some(Revision::ABSENT), None),
        Err(error) if error.kind() == ErrorKind::Corrupt => (None, None),
        Err(error) => return Err(error),
    };
    let old = Retention::decode(stored.as_deref()).unwrap_or_default();
    let value = policy.clone().with_snapshots_of(old).encode()?.into();
    if stored.as_ref() == Some(&value) {
        return Ok(true);
    }
    let keys = Address::store_prefix(address.key());
    if policy.lengthened_to(DEFAULT_HISTORY).is_some()
        && let Some(deleted) = (storage.barriers().await?.iter())
            .find(|barrier| barrier.is_deletion() && barrier.keys.contains(&keys))
    {
        return Err(deleted.refusal());
    }
    let write = Write { revision: seen, ..Write::lasting(address.clone(), Some(value)) };
    Ok(storage.commit(vec![write]).await?.is_some())
}

async fn read_policy(storage: &Storage, address: &Address) -> Result<Retention> {
    Retention::decode(storage.read_entry(address).await?.as_ref().map(|entry| &entry.value[..]))
}

async fn commit(storage: &Storage, write: Write) -> Result<()> {
    let refused =
        || Error::new(ErrorKind::Unavailable, "the backend refused an unconditional write");
    storage.commit(vec![write]).await?.map(drop).ok_or_else(refused)
}
