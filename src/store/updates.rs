//! Updates that wait for one key share a commit, so that a hot key does not pay a sync for each.
//!
//! Each takes its place in the key's queue as any request does. The one whose turn comes takes along those
//! that are right behind it, and runs them in order on one entry.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::requests::{Pending, Rider, Ticket, Turn, Update, run_callback};
use super::transform::{Target, run_one};
use super::{Entry, Operation, Store};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Cause;

/// So that the first does not wait long for the callbacks of the others.
const MOST_IN_A_COMMIT: usize = 128;

struct Waiting<T, Change> {
    change: Change,
    outcome: Option<Result<T>>,
    tell: oneshot::Sender<Result<T>>,
}

impl<T: Send, Change: FnMut(&mut Entry) -> Result<T> + Send> Update for Waiting<T, Change> {
    fn apply(&mut self, entry: &mut Entry) {
        let ran = run_callback("the transform", || (self.change)(entry));
        self.outcome = Some(ran.map_err(|panic| entry.named(panic)).flatten());
    }

    fn finish(self: Box<Self>, commit: Result<()>) {
        let Self { outcome, tell, .. } = *self;
        // Even a refusal may rest on an earlier update that was not saved.
        if let Some(outcome) = commit.map_or_else(|error| Some(Err(error)), |()| outcome) {
            let _ = tell.send(outcome);
        }
    }
}

impl Store {
    /// If `change` fails, it must leave the entry as it was.
    pub(super) fn queue_update<T: Send + 'static>(
        &self,
        key: &str,
        change: impl FnMut(&mut Entry) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (tell, told) = oneshot::channel();
        let own: Rider =
            Arc::new(Mutex::new(Some(Box::new(Waiting { change, outcome: None, tell }))));
        // A version has room for one operator's note.
        let rider = self.note().is_none().then(|| own.clone());
        let shares = rider.is_some();
        let queued = self.target(key, Cause::Write).and_then(|target| {
            Ok((Ticket::take_as_rider(self.client(), target.address.clone(), rider)?, target))
        });
        let (ticket, target) = match queued {
            Ok(queued) => queued,
            Err(error) => return self.client().refuse(Operation::Update, error),
        };
        let update = async move {
            let turn = ticket.turn().await;
            let update = own.lock().take();
            if let Some(update) = update {
                let turn = turn?;
                let behind =
                    if shares { turn.take_riders(MOST_IN_A_COMMIT - 1) } else { Vec::new() };
                Box::pin(run(&turn, target, [update].into_iter().chain(behind).collect())).await;
            }
            let stopped = |_| Error::new(ErrorKind::OutcomeUnknown, "the update was cut short");
            told.await.map_err(stopped)?
        };
        self.client().executor.spawn(self.client().measure(Operation::Update, update))
    }
}

async fn run(turn: &Turn, target: Target, updates: Vec<Box<dyn Update>>) {
    let updates = Arc::new(Mutex::new(updates));
    let shared = updates.clone();
    let apply_all = move |entry: &mut Entry| {
        shared.lock().iter_mut().for_each(|update| update.apply(entry));
        Ok::<_, Error>(())
    };
    let commit = run_one(turn, target, apply_all).await.map(drop);
    let updates = mem::take(&mut *updates.lock());
    updates.into_iter().for_each(|update| update.finish(commit.clone()));
}
