//! Gifts: goods for a player who may be anywhere, or away.

use super::{Receipt, ReceiptKind, alert, ledger};
use crate::error::Error;
use crate::players::{Player, Players};
use crate::store::Pending;
use crate::value::Document;

/// Goods to send to a player. The handler of its product gives them, as for a purchase.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Gift(Receipt);

impl Gift {
    /// One of `product` for `player`.
    pub fn to(player: impl Into<Player>, product: impl Into<String>) -> Self {
        Self(Receipt { kind: ReceiptKind::Gift, ..Receipt::new("", player, product) })
    }

    /// Sets the quantity.
    pub fn with_quantity(self, quantity: u32) -> Self {
        Self(self.0.with_quantity(quantity))
    }

    /// Says who it is from.
    pub fn with_source(self, source: impl Into<String>) -> Self {
        Self(self.0.with_source(source))
    }

    /// Adds what else the handler needs, such as the item itself. Up to 64 KiB.
    pub fn with_payload(self, payload: Document) -> Self {
        Self(self.0.with_payload(payload))
    }

    pub(in crate::players) fn into_receipt(self, id: String) -> Receipt {
        Receipt { id, ..self.0 }
    }
}

impl Players {
    /// Sends `gift`, and succeeds once it is in the ledger. It is applied exactly once: at once if the
    /// player is on any server, and else at their next load. Sending an id again does nothing.
    ///
    /// # Errors
    /// `InvalidInput` if `id` belongs to a purchase, or to a gift of another product or for another user.
    pub fn send_gift(&self, id: impl Into<String>, gift: Gift) -> Pending<()> {
        let (roster, receipt) = (self.roster.clone(), gift.into_receipt(id.into()));
        let ticket = match self.queue_for(&receipt) {
            Ok(ticket) => ticket,
            Err(error) => return Pending::failed(error),
        };
        self.roster.client.executor.spawn(async move {
            let named = |error: Error| error.about(format_args!("gift {:?}", receipt.id));
            let entry = ledger::record(&*ticket.turn().await?, &roster.store, &receipt)
                .await
                .map_err(named)?;
            alert(&roster.client, &roster.store, &entry.receipt.player).await;
            Ok(())
        })
    }
}
