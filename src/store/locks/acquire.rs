//! Taking a lock, and letting it go.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::{Access, Lease, Letter, heard, live_lock, locked_by, mailbox};
use crate::backend::{Fetch, Mutation, Version, Watched, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Lock, LockChange, LockCondition, LockId, Revision};
use crate::store::requests::{Backoff, Class, Client, Conflicts, Retry, Turn, first_of};

/// How often a held key is looked at again, as its lock may lapse or a notification be lost. The
/// attempts do not count: `LockOptions::wait` does.
const POLLING: Retry = Retry {
    attempts: u32::MAX,
    first_delay: Duration::from_millis(20),
    max_delay: Duration::from_secs(1),
};

/// How to take a lock.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LockOptions {
    wait: Option<Duration>,
    pub(super) expiry: Option<Duration>,
    force: bool,
    asks_the_holder: bool,
}

impl LockOptions {
    /// For how long to keep trying while another holds the key, before `SessionLocked`. The
    /// default is the lease expiry plus 10 s, which outlasts a holder that has died.
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait: Some(wait), ..self }
    }

    /// Lets others take the lock once it has not been used or refreshed for this long. By default
    /// it lasts as long as the vault that holds it is alive.
    pub fn expiry(self, expiry: Duration) -> Self {
        Self { expiry: Some(expiry), ..self }
    }

    /// Takes the lock even from a live holder, whose unsaved changes are then lost.
    pub fn force(self) -> Self {
        Self { force: true, ..self }
    }

    /// Sends each holder a request to let go.
    pub(crate) fn asking_the_holder(self) -> Self {
        Self { asks_the_holder: true, ..self }
    }
}

pub(crate) struct Acquired<T> {
    pub(crate) lock: Lock,
    pub(crate) revision: Revision,
    /// Of the commit that took it.
    pub(crate) time: Time,
    /// The uptime from which the lock's own expiry counts.
    pub(super) since: Duration,
    pub(crate) accepted: T,
}

/// Locks `address` at the very revision that `accept` approved, so a value that it refuses is
/// never locked. `accept` runs as a callback. The wait ends early if `given_up` does.
pub(crate) async fn acquire<T: Send + 'static>(
    turn: &mut Turn,
    address: &Address,
    options: LockOptions,
    accept: impl Fn(Option<Version>) -> Result<T> + Clone + Send + Sync + 'static,
    given_up: impl Future<Output = ()>,
) -> Result<Acquired<T>> {
    let client = turn.client.clone();
    let Client { host, lease, backend, executor, .. } = &*client;
    let patience_ends = host.clock.after(options.wait.unwrap_or(lease.time_to_outlast()));
    let given_up = first_of(given_up, client.closing()).shared();
    let (mut polling, mut conflicts) = (Backoff::new(POLLING), Conflicts::default());
    let (mut asked, mut has_met_a_lock) = (None, false);
    let check = move |latest| {
        let accept = accept.clone();
        executor.callback("checking the stored value", move || accept(latest))
    };
    loop {
        if given_up.clone().now_or_never().is_some() {
            return Err(Error::new(
                ErrorKind::Closed,
                "the session or the vault ended before the lock was taken",
            ));
        }
        let looked = host.clock.uptime();
        let state = turn.read(address, Fetch::WithValue).await?;
        if !options.force
            && let Some(held) = live_lock(turn, &state).await?
        {
            if !std::mem::replace(&mut has_met_a_lock, true) {
                client.meters.lock_conflicts.add(1);
            }
            if looked >= patience_ends {
                return Err(locked_by(held));
            }
            let due = looked.saturating_add(polling.next_delay(&host.random)).min(patience_ends);
            if options.asks_the_holder && asked.replace(held.id) != Some(held.id) {
                // Nobody is sent away for a record that this server would then refuse.
                check(state.latest.clone()).await??;
                mailbox::send(
                    turn,
                    held.lease,
                    address,
                    &Letter::Release {
                        lock: held.id,
                        to: lease.holder.clone(),
                        joined: Some(turn.made()),
                    },
                )
                .await?;
            }
            let release = Watched::Release(address.clone(), held.id);
            let released = heard(&**backend, &release);
            let pause = first_of(host.clock.sleep_until(due), first_of(given_up.clone(), released));
            // A holder in this same vault needs the key's queue in order to let go.
            if held.lease == lease.id {
                turn.step_aside(pause).await?
            } else {
                pause.await
            }
            continue;
        }

        let accepted = check(state.latest).await??;
        Lease::ensure(turn).await?;
        let since = host.clock.uptime();
        let deadline = options.expiry.map(|expiry| backend.now() + expiry);
        let lock = Lock {
            id: LockId(host.random.id()),
            holder: lease.holder.clone(),
            lease: lease.id,
            deadline,
        };
        let mutation =
            Mutation::Record { lock: LockChange::Set(Box::new(lock.clone())), version: None };
        let write = Write {
            address: address.clone(),
            revision: Some(state.revision),
            lock: LockCondition::Any,
            mutation,
        };
        match turn.commit(vec![write]).await {
            Ok(Some(applied)) => {
                let (revision, time) = (applied.revision, applied.time);
                return Ok(Acquired { lock, revision, time, since, accepted });
            }
            Ok(None) => conflicts.count()?,
            Err(error) if error.kind() == ErrorKind::Barred && looked < patience_ends => {
                let due =
                    looked.saturating_add(polling.next_delay(&host.random)).min(patience_ends);
                // A holder in this same vault may be queued behind, with its last save.
                turn.step_aside(first_of(host.clock.sleep_until(due), given_up.clone())).await?;
            }
            Err(error) => {
                // The lock may be there with nobody to use it, and our lease would keep it alive.
                if error.kind() == ErrorKind::OutcomeUnknown {
                    release_soon(&client, address, lock.id);
                }
                return Err(error);
            }
        }
    }
}

/// Queues the release of a lock, if it is still there. It is retried until it works.
pub(crate) fn release_soon(client: &Arc<Client>, address: &Address, id: LockId) {
    let write = Access::Holder { id, then: LockChange::Clear }.write(address, None, None);
    drop(client.request([address.clone()].into(), Class::Essential, |turn| async move {
        turn.commit(vec![write]).await
    }));
}
