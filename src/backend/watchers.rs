//! Who waits to hear that a lock was released, or that a letter has come.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::{Backend, Fetch, Scan};
use crate::error::Result;
use crate::record::{Address, LeaseId, LockCondition, LockId, Reserved};

/// What a watch waits for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Watched {
    /// The key no longer has this lock.
    Release(Address, LockId),
    /// The lease's mailbox is not empty.
    Mail(LeaseId),
}

/// Stands for an address in a notification. Two addresses may share one, which only wakes too many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Topic(pub(super) u32);

impl Topic {
    pub(super) fn of(address: &Address) -> Self {
        let watched =
            if address.is_in(Reserved::Mail) { address.scope() } else { address.as_str() };
        Self(crc32fast::hash(watched.as_bytes()))
    }
}

#[derive(Default)]
pub(super) struct Watchers(Mutex<foldhash::HashMap<Topic, Bell>>);

#[derive(Default)]
struct Bell {
    notify: Arc<Notify>,
    watchers: usize,
}

struct Subscription<'a>(&'a Watchers, Topic);

impl Watchers {
    /// As [`Backend::watch`], on a backend that calls [`wake`](Self::wake).
    pub(super) async fn watch(&self, backend: &impl Backend, watched: &Watched) -> Result<()> {
        let address = match watched {
            Watched::Release(address, _) => address.clone(),
            Watched::Mail(lease) => lease.letter(""),
        };
        let (_subscription, notify) = self.subscribe(Topic::of(&address));
        // Before the look, so that nothing falls between the two.
        let woken = notify.notified();
        let is_still_to_come = match watched {
            Watched::Release(_, lock) => {
                let state = backend.read(&address, Fetch::InfoOnly).await?;
                LockCondition::HeldBy(*lock).admits(state.lock.as_ref())
            }
            Watched::Mail(_) => {
                let scan = Scan::of_prefix(address.as_str(), 1);
                backend.scan_entries(&scan).await?.is_empty()
            }
        };
        if is_still_to_come {
            woken.await;
        }
        Ok(())
    }

    pub(super) fn wake(&self, topic: Topic) {
        self.0.lock().get(&topic).iter().for_each(|bell| bell.notify.notify_waiters());
    }

    fn subscribe(&self, topic: Topic) -> (Subscription<'_>, Arc<Notify>) {
        let mut bells = self.0.lock();
        let bell = bells.entry(topic).or_default();
        bell.watchers += 1;
        (Subscription(self, topic), bell.notify.clone())
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let Self(Watchers(bells), topic) = self;
        let mut bells = bells.lock();
        let Some(bell) = bells.get_mut(topic) else { return };
        bell.watchers -= 1;
        if bell.watchers == 0 {
            bells.remove(topic);
        }
    }
}
