//! A key that is locked for a moment, so that a write to it can join another's commit and cannot fail.

use std::sync::Arc;

use uuid::Uuid;

use super::access::Access;
use super::locks::{Acquired, acquire, release_soon};
use super::requests::{Client, Ticket};
use super::{Entry, LockOptions, Store};
use crate::backend::Write;
use crate::error::Result;
use crate::record::{Address, Cause, LockChange, LockId, Traded};

/// Dropping it unlocks, unless its write has.
pub(crate) struct Claim {
    client: Arc<Client>,
    pub(crate) address: Address,
    lock: LockId,
    is_written: bool,
}

impl Store {
    /// Takes its place in the key's queue at once.
    pub(crate) fn claim(
        &self,
        key: &str,
    ) -> Result<impl Future<Output = Result<(Claim, Entry)>> + use<>> {
        let (client, address, stamp) =
            (self.client().clone(), self.address(key)?, self.stamp(Cause::Trade));
        let ticket = Ticket::for_key(&client, &address)?;
        Ok(async move {
            let mut turn = ticket.turn().await?;
            let locking =
                acquire(&mut turn, &address, LockOptions::default(), Ok, std::future::pending());
            let Acquired { lock, accepted, .. } =
                locking.await.map_err(|error| error.about(&address))?;
            let entry = Entry::new(address.clone(), client.limits, accepted, stamp);
            Ok((Claim { client, address, lock: lock.id, is_written: false }, entry))
        })
    }
}

impl Claim {
    pub(crate) fn access(&self) -> Access {
        Access::Holder { id: self.lock, then: LockChange::Clear }
    }

    /// Writes what was set on `entry`, if anything, and unlocks. `linked` are the commit's other keys.
    pub(crate) fn write(&self, entry: Entry, trade: Uuid, linked: &[Address]) -> Write {
        let version = entry.into_version(linked).map(|mut version| {
            version.annotations.trade = Some(Traded { id: trade, gifts: Vec::new() }.into());
            version.into()
        });
        self.access().write(&self.address, None, version)
    }

    pub(crate) fn note_written(mut self) {
        self.is_written = true;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if !self.is_written {
            release_soon(&self.client, &self.address, self.lock);
        }
    }
}
