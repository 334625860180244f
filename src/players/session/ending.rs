//! How a session ends: it leaves, loses its lock, or is cut off by a shutdown.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::data::{Data, TRANSACTION_GRACE};
use super::state::{Load, SessionState};
use crate::error::{Error, ErrorKind, Result};
use crate::players::EventKind;
use crate::record::Cause;
use crate::store::Unsaved;
use crate::store::requests::{Backoff, Class};

impl SessionState {
    /// Freezes the session and queues its final save, unless that has been done.
    pub(in crate::players) fn begin_leave(self: &Arc<Self>) {
        if !self.status.send_if_modified(|status| !mem::replace(&mut status.frozen, true)) {
            return;
        }
        let has_errored = matches!(self.status().load, Load::Failed(_));
        if has_errored && let Some(_data) = self.data.try_lock() {
            return self.end(Ok(()));
        }
        let state = self.clone();
        drop(self.queue(Class::Essential, |mut turn| async move {
            let mut backoff = Backoff::new(turn.client.retry);
            // Passing failures are retried further down. For any other, the data is still worth
            // holding on to until the lock is lost or the vault shuts down.
            let has_lock = || state.hold.lock().is_some();
            while has_lock() && state.save(&mut turn, Cause::Leave).await.is_err() && has_lock() {
                let clock = &turn.client.host.clock;
                clock.sleep_until(clock.after(backoff.next_delay(&turn.client.host.random))).await;
            }
            let end = || {
                drop(turn);
                state.end(Ok(()));
            };
            state.between_transactions(end).await;
            Ok(())
        }));
    }

    /// Ends the session, unless it has ended. Data that is not saved stays readable.
    pub(super) fn end(&self, outcome: Result<()>) {
        self.status.send_modify(|status| status.frozen = true);
        // Waits for a transaction under way.
        let data = self.data.lock();
        if self.status().end.is_some() {
            return;
        }
        let _ = self.with_data(|data| self.feeds.keep_last(data));
        let unsaved = outcome.as_ref().err().and_then(|error| self.unsaved(error));
        if let (None, Ok(mut data)) = (&unsaved, data.try_borrow_mut()) {
            *data = None;
        }
        self.announce_end(outcome, unsaved);
    }

    /// Only the first call counts.
    fn announce_end(&self, outcome: Result<()>, unsaved: Option<Unsaved>) {
        *self.hold.lock() = None;
        self.roster.remove(self);
        self.status.send_modify(|status| {
            status.end.get_or_insert_with(|| {
                let (error, unsaved) = (outcome.clone().err(), unsaved.map(Box::new));
                self.emit([EventKind::Ended { error, unsaved }]);
                outcome
            });
        });
    }

    fn unsaved(&self, error: &Error) -> Option<Unsaved> {
        // One side of a trade must not be imported without the others.
        let describe = |data: &mut Data| {
            (data.open_trades == 0).then(|| Unsaved {
                schema: self.roster.schema(),
                store: self.roster.store.clone(),
                key: self.player.key(),
                value: data.tree.document(),
                base_version: self.saved_version.load(Ordering::Acquire),
                delivered: data.unsaved.iter().map(|entry| entry.key.clone()).collect(),
                error: error.clone(),
            })
        };
        self.has_unsaved_changes().then(|| self.with_data(describe).ok()?).flatten()
    }

    /// Ends the session once the vault has stopped, and returns what it could not save: the data,
    /// or an error if a callback still has it.
    pub(in crate::players) fn cut_off(&self) -> Option<Result<Unsaved>> {
        let Some(_data) = self.data.try_lock_for(TRANSACTION_GRACE) else {
            let message = "the shutdown deadline came while a callback still had the data";
            let stuck = self.refusal(ErrorKind::Closed, message);
            self.announce_end(Err(stuck.clone()), None);
            return Some(Err(stuck));
        };
        let cause = self
            .status()
            .save_error
            .as_ref()
            .map(|error| format!(" ({error})"))
            .unwrap_or_default();

        self.end(Err(self.refusal(
            ErrorKind::Closed,
            &format!("the shutdown deadline came before the final save{cause}"),
        )));
        let error = self.status().end.clone()?.err()?;
        let withheld = || error.clone().about("a trade was not saved");
        self.has_unsaved_changes().then(|| self.unsaved(&error).ok_or_else(withheld))
    }
}
