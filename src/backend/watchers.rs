//! Who waits to hear that a lock was released.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Backend, Fetch};
use crate::error::Result;
use crate::record::{Address, LockCondition, LockId};

/// Stands for an address in a notification. Two addresses may share one, which only wakes too many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Topic(pub(super) u32);

impl Topic {
    pub(super) fn of(address: &Address) -> Self {
        Self(crc32fast::hash(address.as_str().as_bytes()))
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
    pub(super) async fn watch(
        &self,
        backend: &impl Backend,
        address: &Address,
        lock: LockId,
    ) -> Result<()> {
        let (_subscription, notify) = self.subscribe(Topic::of(address));
        // Before the read, so that no release falls between the two.
        let woken = notify.notified();
        let state = backend.read(address, Fetch::InfoOnly).await?;
        if LockCondition::HeldBy(lock).admits(state.lock.as_ref()) {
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
