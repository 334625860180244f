//! One queue for each key. A request runs once it is first in the queues of all its keys.
//!
//! It joins them all at once, so two requests never wait for each other.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::oneshot;

use super::{Class, Rider, Update};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;

/// Queued requests in the whole vault.
const TOTAL_LIMIT: usize = 1 << 20;

/// Distinct addresses.
pub(crate) type Keys = SmallVec<[Address; 1]>;

pub(crate) struct Queues {
    state: Mutex<State>,
    per_key_limit: usize,
}

#[derive(Default)]
struct State {
    queues: foldhash::HashMap<Address, Queue>,
    waiting: foldhash::HashMap<u64, Waiter>,
    next_id: u64,
}

/// Request ids. `first` is apart so that a key with one request allocates nothing.
struct Queue {
    first: u64,
    behind: VecDeque<u64>,
}

struct Waiter {
    keys: Keys,
    class: Class,
    /// In how many of its queues it is not yet first.
    blocked: usize,
    /// Dropped without sending if the request is skipped.
    start: oneshot::Sender<()>,
    /// If the request before it may take it along. `start` is dropped then too.
    rider: Option<Rider>,
}

impl Queues {
    pub(crate) fn new(per_key_limit: usize) -> Self {
        Self { state: Mutex::default(), per_key_limit }
    }

    /// Returns the request's id and, unless it may run at once, the signal for its start.
    pub(super) fn join(
        &self,
        keys: &Keys,
        class: Class,
        rider: Option<Rider>,
    ) -> Result<(u64, Option<oneshot::Receiver<()>>)> {
        let state = &mut *self.state.lock();
        if class == Class::Normal {
            let full = |message| Error::new(ErrorKind::Busy, message);
            if let Some(key) = keys.iter().find(|key| state.len(key) >= self.per_key_limit) {
                return Err(full(format!(
                    "{key}: its queue is full, at {} requests",
                    self.per_key_limit
                )));
            }
            if state.total() >= TOTAL_LIMIT {
                return Err(full(format!(
                    "the vault's queues are full, at {TOTAL_LIMIT} requests"
                )));
            }
        }
        state.next_id += 1;
        let id = state.next_id;
        let mut blocked = 0;
        for key in keys {
            match state.queues.entry(key.clone()) {
                Entry::Vacant(free) => {
                    free.insert(Queue { first: id, behind: VecDeque::new() });
                }
                Entry::Occupied(queue) => {
                    queue.into_mut().behind.push_back(id);
                    blocked += 1;
                }
            }
        }
        if blocked == 0 {
            return Ok((id, None));
        }
        let (start, started) = oneshot::channel();
        state.waiting.insert(id, Waiter { keys: keys.clone(), class, blocked, start, rider });
        Ok((id, Some(started)))
    }

    pub(super) fn leave(&self, id: u64, keys: &Keys) {
        self.state.lock().leave(id, keys);
    }

    /// Takes out up to `most` riders that are next in the queue of `key`.
    pub(super) fn take_riders(&self, key: &Address, most: usize) -> Vec<Box<dyn Update>> {
        let State { queues, waiting, .. } = &mut *self.state.lock();
        let Some(Queue { behind, .. }) = queues.get_mut(key) else { return Vec::new() };
        let next = || {
            let id = behind.front()?;
            let update = waiting.get(id)?.rider.as_ref()?.lock().take()?;
            waiting.remove(id);
            behind.pop_front();
            Some(update)
        };
        std::iter::from_fn(next).take(most).collect()
    }

    /// The requests for `key`, the running one included.
    pub(crate) fn len(&self, key: &Address) -> usize {
        self.state.lock().len(key)
    }

    /// The same for all keys.
    pub(crate) fn total(&self) -> usize {
        self.state.lock().total()
    }

    /// In the queue of `key`, or in every queue, drops each waiting request that is not the last.
    /// Returns how many that were.
    pub(crate) fn skip_to_last(&self, key: Option<&Address>) -> usize {
        let state = &mut *self.state.lock();
        // A request on several keys is stale only if it is the last on none of them.
        let is_stale = |id: u64, waiter: &Waiter| {
            let followed = |key| {
                state
                    .queues
                    .get(key)
                    .and_then(|queue| queue.behind.back())
                    .is_some_and(|last| *last != id)
            };
            waiter.class == Class::Normal
                && key.is_none_or(|key| waiter.keys.contains(key))
                && waiter.keys.iter().all(followed)
        };
        let mut stale: Vec<_> = state
            .waiting
            .iter()
            .filter(|(id, waiter)| is_stale(**id, waiter))
            .map(|(id, _)| *id)
            .collect();
        // Newest first, so that no stale request is started by an older one's leaving.
        stale.sort_unstable_by(|a, b| b.cmp(a));
        for id in &stale {
            if let Some(waiter) = state.waiting.remove(id) {
                state.leave(*id, &waiter.keys);
            }
        }
        stale.len()
    }
}

impl State {
    fn total(&self) -> usize {
        self.queues.len() + self.waiting.len()
    }

    fn len(&self, key: &Address) -> usize {
        self.queues.get(key).map_or(0, |queue| 1 + queue.behind.len())
    }

    fn leave(&mut self, id: u64, keys: &Keys) {
        self.waiting.remove(&id);
        for key in keys {
            let Some(queue) = self.queues.get_mut(key) else { continue };
            if queue.first != id {
                if let Ok(place) = queue.behind.binary_search(&id) {
                    queue.behind.remove(place);
                }
            } else if let Some(next) = queue.behind.pop_front() {
                queue.first = next;
                self.unblock(next);
            } else {
                self.queues.remove(key);
            }
        }
    }

    fn unblock(&mut self, id: u64) {
        if let Entry::Occupied(mut waiter) = self.waiting.entry(id) {
            waiter.get_mut().blocked -= 1;
            if waiter.get().blocked == 0 {
                let _ = waiter.remove().start.send(());
            }
        }
    }
}
