//! What the upkeep thread is asked to do, and how it is woken.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::super::closed;
use super::{Keeper, Pause};
use crate::backend::Reply;
use crate::error::Result;

pub(super) type Chore = Box<dyn FnOnce(&mut Keeper, Pause<'_>) + Send>;

#[derive(Default)]
pub(in super::super) struct Chores {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Chore>,
    woken: bool,
    disk_was_full: bool,
    closed: bool,
}

impl Chores {
    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_one();
    }

    /// Queues `work`. Chores run one at a time, so no file goes while one of them reads it.
    pub(in super::super) fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Keeper, Pause<'_>) -> Result<T> + Send + 'static,
    ) -> Reply<'static, T> {
        let (answer, answered) = oneshot::channel();
        let chore: Chore = Box::new(|keeper, pause| drop(answer.send(work(keeper, pause))));
        self.change(|state| state.waiting.extend((!state.closed).then_some(chore)));
        Box::pin(async { answered.await.map_err(|_| closed())? })
    }

    /// Has the thread look whether compaction is due.
    pub(in super::super) fn wake(&self) {
        self.change(|state| state.woken = true);
    }

    pub(in super::super) fn note_full_disk(&self) {
        self.change(|state| (state.woken, state.disk_was_full) = (true, true));
    }

    pub(in super::super) fn close(&self) {
        self.change(|state| *state = State { closed: true, ..State::default() });
    }

    pub(super) fn take_full_disk(&self) -> bool {
        mem::take(&mut self.state.lock().disk_was_full)
    }

    pub(super) fn next(&self) -> Option<Chore> {
        self.state.lock().waiting.pop_front()
    }

    /// Waits until there may be something to do. Fails once the vault closes.
    pub(super) fn idle(&self, at_most: Duration) -> Result<()> {
        self.wait(at_most, |state| mem::take(&mut state.woken))
    }

    /// Waits, unless someone is waiting for the work to end. Fails once the vault closes.
    pub(super) fn rest(&self, time: Duration) -> Result<()> {
        self.wait(time, |state| state.disk_was_full)
    }

    fn wait(&self, at_most: Duration, ends_early: impl Fn(&mut State) -> bool) -> Result<()> {
        let mut state = self.state.lock();
        let goes_on =
            |state: &mut State| !ends_early(state) && state.waiting.is_empty() && !state.closed;
        self.changed.wait_while_for(&mut state, goes_on, at_most);
        if state.closed { Err(closed()) } else { Ok(()) }
    }
}
