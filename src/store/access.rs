//! The one place that decides whether a write may pass a key's lock.

use std::sync::Arc;

use super::locks::{live_lock, locked_by, lost_lock};
use super::requests::{Conflicts, Storage};
use crate::backend::{Applied, Fetch, Mutation, NewVersion, RecordState, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, LockChange, LockCondition, LockId, Revision};

/// On whose behalf a key is used.
#[derive(Clone, Debug)]
pub(crate) enum Access {
    /// Anyone's. The key must have no live lock. A write clears a lapsed one, so that its holder
    /// cannot come back and overwrite the write.
    Plain,
    /// The holder's. `then` says what becomes of the lock.
    Holder { id: LockId, then: LockChange },
}

impl Access {
    /// Reads the key, if its lock allows this access.
    pub(crate) async fn read(
        &self,
        storage: &Storage,
        address: &Address,
        fetch: Fetch,
    ) -> Result<RecordState> {
        let state = storage.read(address, fetch).await?;
        self.check(storage, &state).await?;
        Ok(state)
    }

    /// Fails unless the lock in `state` allows this access.
    pub(crate) async fn check(&self, storage: &Storage, state: &RecordState) -> Result<()> {
        let lock = state.lock.as_ref();
        match self {
            Access::Plain => {
                let Some(live) = live_lock(storage, state).await? else { return Ok(()) };
                storage.client.meters.lock_conflicts.add(1);
                Err(locked_by(live))
            }
            Access::Holder { id, .. } if LockCondition::HeldBy(*id).admits(lock) => Ok(()),
            Access::Holder { .. } => Err(lost_lock(lock)),
        }
    }

    /// A write of `version`. `seen` is the revision that [`read`](Self::read) returned, if any.
    pub(crate) fn write(
        &self,
        address: &Address,
        seen: Option<Revision>,
        version: Option<Arc<NewVersion>>,
    ) -> Write {
        let (condition, lock) = match self {
            Access::Holder { id, then } => (LockCondition::HeldBy(*id), then.clone()),
            Access::Plain if seen.is_none() => (LockCondition::Free, LockChange::Keep),
            Access::Plain if version.is_none() => (LockCondition::Any, LockChange::Keep),
            Access::Plain => (LockCondition::Any, LockChange::Clear),
        };
        Write {
            address: address.clone(),
            revision: seen,
            lock: condition,
            mutation: Mutation::Record { lock, version },
        }
    }

    /// Writes whatever the key holds now. It reads only if a lock is in the way.
    pub(crate) async fn overwrite(
        &self,
        storage: &Storage,
        address: &Address,
        version: Option<Arc<NewVersion>>,
    ) -> Result<Applied> {
        let (mut seen, mut conflicts) = (None, Conflicts::default());
        loop {
            if let Some(applied) =
                storage.commit(vec![self.write(address, seen, version.clone())]).await?
            {
                return Ok(applied);
            }
            conflicts.count()?;
            seen = Some(Box::pin(self.read(storage, address, Fetch::InfoOnly)).await?.revision);
        }
    }

    /// The same, returning the new version's number.
    pub(crate) async fn put(
        &self,
        storage: &Storage,
        address: &Address,
        version: Arc<NewVersion>,
    ) -> Result<u64> {
        let made = self.overwrite(storage, address, Some(version)).await?.versions.first().copied();
        made.ok_or_else(|| {
            Error::new(ErrorKind::OutcomeUnknown, "the backend did not name the new version")
        })
    }
}
