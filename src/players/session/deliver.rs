//! Turns the ledger's entries into goods, each once.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::data::{Data, Taken};
use super::state::SessionState;
use crate::error::{Error, ErrorKind, Result};
use crate::players::receipts::ledger::{self, Effect, Recorded};
use crate::players::{EventKind, Transaction};
use crate::record::{Cause, LedgerPosition};
use crate::store::requests::{Class, Storage, Ticket};

impl SessionState {
    /// Succeeds once the goods of `entry` are durable, whether from now or from before.
    pub(in crate::players) async fn deliver(self: &Arc<Self>, entry: &Recorded) -> Result<()> {
        if self.status().frozen {
            return Err(self.closed());
        }
        let mut turn = Ticket::for_key(&self.roster.client, &self.address)?.turn().await?;
        if self.hold.lock().as_ref().is_some_and(|hold| hold.saved_ledger.contains(entry.number)) {
            return Ok(());
        }
        let (state, entry) = (self.clone(), entry.clone());
        let apply = move || {
            state.change(|data| {
                state
                    .apply(data, &entry)
                    .inspect_err(|error| state.emit([entry.failure(error.clone())]))
            })
        };
        turn.client.executor.callback("a product handler", apply).await??;
        self.save(&mut turn, Cause::Purchase).await
    }

    /// Delivers whatever is pending, and saves. Failures reach the game as events.
    pub(in crate::players) fn catch_up(self: &Arc<Self>) {
        if self.catch_up_queued.swap(true, Ordering::AcqRel) {
            return;
        }
        let state = self.clone();
        drop(self.queue(Class::Essential, |mut turn| async move {
            state.catch_up_queued.store(false, Ordering::Release);
            let Some(position) = state.hold.lock().as_ref().map(|hold| hold.saved_ledger.clone())
            else {
                return Ok(());
            };
            let pending = state.pending(&turn, &position).await?;
            if pending.is_empty() {
                return Ok(());
            }
            let applying = state.clone();
            let apply = move || {
                applying.change(|data| {
                    applying.emit(applying.apply_all(data, pending));
                    Ok::<_, Error>(())
                })
            };
            turn.client.executor.callback("a product handler", apply).await??;
            state.save(&mut turn, Cause::Purchase).await
        }));
    }

    /// The entries that `position` lacks.
    pub(super) async fn pending(
        &self,
        storage: &Storage,
        position: &LedgerPosition,
    ) -> Result<Vec<Recorded>> {
        if !self.player.is_user() {
            return Ok(Vec::new());
        }
        ledger::undelivered(storage, &self.roster.store, &self.player, position).await
    }

    /// Returns an event for each entry that failed.
    pub(super) fn apply_all(&self, data: &mut Data, mut entries: Vec<Recorded>) -> Vec<EventKind> {
        // So that what has been refunded is not given first.
        entries.sort_by_key(|entry| !matches!(entry.effect, Effect::Revoke(number) if !data.ledger.contains(number)));
        let failure = |entry: Recorded| Some(entry.failure(self.apply(data, &entry).err()?));
        entries.into_iter().filter_map(failure).collect()
    }

    /// Runs the handler and moves the ledger position in one step, so that every snapshot has
    /// both or neither. Does nothing if the entry is already in `data`.
    fn apply(&self, data: &mut Data, entry: &Recorded) -> Result<()> {
        let (Recorded { receipt, number, effect, .. }, rules) = (entry, &self.roster.rules);
        if data.ledger.contains(*number) {
            return Ok(());
        }
        let handlers = match *effect {
            Effect::Grant => Some((&rules.products, "handler")),
            Effect::Revoke(purchase) if data.ledger.is_withheld(purchase) => None,
            Effect::Revoke(purchase) if data.ledger.contains(purchase) => {
                Some((&rules.refunds, "refund handler"))
            }
            Effect::Revoke(purchase) => {
                data.take(purchase, Taken { key: receipt.id.clone(), delivered: None });
                None
            }
            Effect::Void => None,
        };
        if let Some((handlers, what)) = handlers {
            let missing = || {
                let message = format_args!("the product {:?} has no {what}", receipt.product);
                Error::new(ErrorKind::NotFound, message)
            };
            let handler = handlers.get(&receipt.product).ok_or_else(missing)?;
            Transaction::run(&mut data.tree, &self.address, None, "the product handler", |tx| {
                handler(tx, receipt)
            })?;
        }
        data.take(
            *number,
            Taken { key: receipt.ledger_key(), delivered: handlers.map(|_| receipt.clone()) },
        );
        Ok(())
    }
}

impl Recorded {
    fn failure(&self, error: Error) -> EventKind {
        EventKind::DeliveryFailed(Box::new(self.receipt.clone()), error)
    }
}
