//! Turns a recorded receipt into goods, once.

use std::sync::Arc;

use super::state::{Data, SessionState};
use crate::error::{Error, ErrorKind, Result};
use crate::players::receipts::ledger::Recorded;
use crate::players::{EventKind, Transaction};
use crate::record::Cause;
use crate::store::requests::{Class, Ticket};

impl SessionState {
    /// Succeeds once the goods of `entry` are durable, whether from now or from before.
    pub(in crate::players) async fn deliver(self: &Arc<Self>, entry: &Recorded) -> Result<()> {
        if self.status().frozen {
            return Err(self.closed());
        }
        let mut turn =
            Ticket::take(&self.roster.client, [self.address.clone()].into(), Class::Normal)?
                .turn()
                .await?;
        if self.hold.lock().as_ref().is_some_and(|hold| hold.saved_ledger.contains(entry.number)) {
            return Ok(());
        }
        let (state, entry) = (self.clone(), entry.clone());
        let apply = move || {
            state.change(|data| {
                let failed = |error: &Error| {
                    state.emit([EventKind::DeliveryFailed(
                        Box::new(entry.receipt.clone()),
                        error.clone(),
                    )])
                };
                state.apply_receipt(data, &entry).inspect_err(failed)
            })
        };
        turn.client.executor.callback("a product handler", apply).await??;
        self.save(&mut turn, Cause::Purchase).await
    }

    /// Runs the handler and moves the ledger position in one step, so that every snapshot has
    /// both or neither. Does nothing if the goods are already in `data`.
    pub(super) fn apply_receipt(&self, data: &mut Data, entry: &Recorded) -> Result<()> {
        let Recorded { receipt, number, .. } = entry;
        if data.ledger.contains(*number) {
            return Ok(());
        }
        let missing = || {
            Error::new(
                ErrorKind::NotFound,
                format_args!("the product {:?} has no handler", receipt.product),
            )
        };
        let handler = self.roster.rules.products.get(&receipt.product).ok_or_else(missing)?;
        Transaction::run(&mut data.tree, &self.address, "the product handler", |tx| {
            handler(tx, receipt)
        })?;
        data.ledger.insert(*number);
        data.unsaved_receipts.push(receipt.clone());
        Ok(())
    }
}
