//! Frees a key for an operator.

use std::time::Duration;

use super::{Access, Letter, heard, live_lock, mailbox};
use crate::backend::{Fetch, Watched};
use crate::error::Result;
use crate::record::{Address, LockChange};
use crate::store::requests::{Conflicts, Storage, first_of};

/// For how long a holder may keep the key once it has been asked.
const PATIENCE: Duration = Duration::from_secs(5);
/// In case a notification is lost.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Asks the key's holder to save and let go, and takes the lock away if it does not. Returns once the
/// key has no lock, not even a lapsed one. Only a barrier keeps it so.
///
/// The caller must not have the key's turn, which a holder in this vault needs in order to leave.
pub(crate) async fn evict(storage: &Storage, address: &Address) -> Result<()> {
    let (backend, clock) = (&*storage.client.backend, &storage.client.host.clock);
    let (mut asked, mut patience_ends, mut holders) = (None, Duration::ZERO, Conflicts::default());
    loop {
        let state = storage.read(address, Fetch::InfoOnly).await?;
        let Some(lock) = &state.lock else { return Ok(()) };
        let is_live = live_lock(storage, &state).await?.is_some();
        if is_live && asked.replace(lock.id) != Some(lock.id) {
            holders.count()?;
            let letter = Letter::Release { lock: lock.id, to: "an operator".into(), joined: None };
            mailbox::send(storage, lock.lease, address, &letter).await?;
            patience_ends = clock.after(PATIENCE);
        }
        if is_live && clock.uptime() < patience_ends {
            let release = Watched::Release(address.clone(), lock.id);
            first_of(clock.sleep_until(clock.after(LOOK_EVERY)), heard(backend, &release)).await;
        } else {
            let unlock = Access::Holder { id: lock.id, then: LockChange::Clear };
            storage.commit(vec![unlock.write(address, None, None)]).await?;
        }
    }
}
