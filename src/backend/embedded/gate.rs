//! Where commits wait for the writer.
//!
//! A key is in one unsynced commit at most. So conditions are always checked against durable
//! state, and commits that share a sync never depend on each other. Barriers bear on every key, so
//! a commit that changes them is alone.

use std::collections::VecDeque;
use std::mem;

use parking_lot::{Condvar, Mutex};
use tokio::sync::{Notify, oneshot};

use super::closed;
use super::publish::Answer;
use super::stage::Staged;
use crate::backend::Commit;
use crate::error::Result;
use crate::record::{Address, Reserved};

/// A group takes no further commit once it is this large.
const GROUP_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Gate {
    state: Mutex<State>,
    work: Condvar,
    released: Notify,
}

#[derive(Default)]
struct State {
    claimed: foldhash::HashSet<Address>,
    waiting: VecDeque<Submitted>,
    /// Whether the barriers are among the claimed keys.
    is_exclusive: bool,
    closed: bool,
}

pub(super) struct Submitted {
    pub(super) staged: Staged,
    pub(super) keys: Keys,
    /// `None` once it has been answered.
    pub(super) reply: Option<oneshot::Sender<Answer>>,
}

pub(super) type Keys = smallvec::SmallVec<[Address; 1]>;

/// The sole right to commit to some keys. It lapses when dropped, unless it was submitted.
pub(super) struct Claim<'a> {
    gate: &'a Gate,
    keys: Keys,
}

/// Wakes the writer when it is dropped, so that it happens even if the commit's caller has gone.
pub(super) struct CallForWriter<'a>(&'a Gate);

impl Gate {
    pub(super) async fn claim(&self, commit: &Commit) -> Result<Claim<'_>> {
        let keys: Keys = commit.writes.iter().map(|write| write.address.clone()).collect();
        let is_exclusive = commit.changes_barriers();
        self.until(|state| {
            let is_free =
                !state.is_exclusive && !keys.iter().any(|key| state.claimed.contains(key));
            if is_free {
                state.claimed.extend(keys.iter().cloned());
                state.is_exclusive = is_exclusive;
            }
            is_free
        })
        .await?;
        let claim = Claim { gate: self, keys };
        if is_exclusive {
            self.until(|state| state.claimed.len() <= claim.keys.len()).await?;
        }
        Ok(claim)
    }

    /// Tries `attempt` now, and again after each release.
    async fn until(&self, attempt: impl Fn(&mut State) -> bool) -> Result<()> {
        loop {
            let released = {
                let mut state = self.state.lock();
                if state.closed {
                    return Err(closed());
                }
                if attempt(&mut state) {
                    return Ok(());
                }
                self.released.notified()
            };
            released.await;
        }
    }

    pub(super) fn release<'a>(&self, keys: impl IntoIterator<Item = &'a Address>) {
        let mut state = self.state.lock();
        for key in keys {
            state.claimed.remove(key);
            state.is_exclusive = state.is_exclusive && !key.is_in(Reserved::Barriers);
        }
        drop(state);
        self.released.notify_waiters();
    }

    fn wake_writer(&self) {
        self.work.notify_one();
    }

    pub(super) fn is_claimed(&self, key: &Address) -> bool {
        self.state.lock().claimed.contains(key)
    }

    pub(super) fn has_waiting(&self) -> bool {
        !self.state.lock().waiting.is_empty()
    }

    /// Blocks until commits are waiting. `None` once the gate is closed and none are left.
    pub(super) fn next_group(&self) -> Option<Vec<Submitted>> {
        let mut state = self.state.lock();
        self.work.wait_while(&mut state, |state| state.waiting.is_empty() && !state.closed);
        state.take_group()
    }

    pub(super) fn waiting_group(&self) -> Option<Vec<Submitted>> {
        self.state.lock().take_group()
    }

    /// Closes, and tells the commits that are waiting that nobody will write them.
    pub(super) fn abandon(&self) {
        self.close();
        self.state.lock().waiting.clear();
    }

    pub(super) fn close(&self) {
        self.state.lock().closed = true;
        self.wake_writer();
        self.released.notify_waiters();
    }
}

impl State {
    fn take_group(&mut self) -> Option<Vec<Submitted>> {
        let mut bytes = 0;
        let fits = |next: &&Submitted| {
            let before = bytes;
            bytes += next.staged.bytes;
            before < GROUP_BYTES
        };
        let count = self.waiting.iter().take_while(fits).count();
        (count > 0).then(|| self.waiting.drain(..count).collect())
    }
}

impl<'a> Claim<'a> {
    /// Hands the commit and its keys to the writer.
    pub(super) fn submit(
        mut self,
        staged: Staged,
    ) -> Result<(oneshot::Receiver<Answer>, CallForWriter<'a>)> {
        let (reply, written) = oneshot::channel();
        let mut state = self.gate.state.lock();
        if state.closed {
            return Err(closed());
        }
        state.waiting.push_back(Submitted {
            staged,
            keys: mem::take(&mut self.keys),
            reply: Some(reply),
        });
        Ok((written, CallForWriter(self.gate)))
    }
}

impl Drop for CallForWriter<'_> {
    fn drop(&mut self) {
        self.0.wake_writer();
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if !self.keys.is_empty() {
            self.gate.release(&self.keys);
        }
    }
}
