//! Gifts: goods for a player who may be anywhere, or away.

use super::entries::end_address;
use super::{Receipt, ReceiptKind, alert, ledger};
use crate::error::Error;
use crate::players::{Player, Players};
use crate::record::Address;
use crate::store::{Operation, Pending};
use crate::value::Document;

/// Goods to send to a player. The handler of its product gives them, as for a purchase.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Gift {
    receipt: Receipt,
    store: Option<String>,
}

/// A gift with its id, for a player of `store`.
#[derive(Clone)]
pub(in crate::players) struct Parcel {
    pub(in crate::players) store: String,
    pub(in crate::players) receipt: Receipt,
}

impl Parcel {
    /// An entry that recording it writes.
    pub(in crate::players) fn ledger(&self) -> Address {
        end_address(&self.store, &self.receipt.player)
    }
}

impl Gift {
    /// One of `product` for `player`.
    pub fn to(player: impl Into<Player>, product: impl Into<String>) -> Self {
        let receipt = Receipt { kind: ReceiptKind::Gift, ..Receipt::new("", player, product) };
        Self { receipt, store: None }
    }

    /// Says that the player is one of `players`. The default is the sender's store, which a chest or a guild
    /// bank cannot use.
    pub fn among(self, players: &Players) -> Self {
        Self { store: Some(players.roster.store.clone()), ..self }
    }

    /// Sets the quantity.
    pub fn with_quantity(self, quantity: u32) -> Self {
        Self { receipt: self.receipt.with_quantity(quantity), ..self }
    }

    /// Says who it is from.
    pub fn with_source(self, source: impl Into<String>) -> Self {
        Self { receipt: self.receipt.with_source(source), ..self }
    }

    /// Adds what else the handler needs, such as the item itself. Up to 64 KiB.
    pub fn with_payload(self, payload: Document) -> Self {
        Self { receipt: self.receipt.with_payload(payload), ..self }
    }

    pub(in crate::players) fn names_its_store(&self) -> bool {
        self.store.is_some()
    }

    pub(in crate::players) fn wrap(self, id: String, own_store: &str) -> Parcel {
        Parcel {
            store: self.store.unwrap_or_else(|| own_store.into()),
            receipt: Receipt { id, ..self.receipt },
        }
    }
}

impl Players {
    /// Sends `gift`, and succeeds once it is in the ledger. It is applied exactly once: at once if the
    /// player is on any server, and else at their next load. Sending an id again does nothing.
    ///
    /// # Errors
    /// `InvalidInput` if `id` belongs to a purchase, or to a gift of another product or for another user.
    pub fn send_gift(&self, id: impl Into<String>, gift: Gift) -> Pending<()> {
        let Parcel { store, mut receipt } = gift.wrap(id.into(), &self.roster.store);
        receipt.admin = self.store.note().cloned();
        let ticket = match self.queue_for(&store, &receipt) {
            Ok(ticket) => ticket,
            Err(error) => return self.roster.client.refuse(Operation::Receipt, error),
        };
        let send = async move {
            let named = |error: Error| error.about(format_args!("gift {:?}", receipt.id));
            let turn = ticket.turn().await?;
            let entry = ledger::record(&turn, &store, &receipt).await.map_err(named)?;
            alert(&turn.client, &store, &entry.receipt.player);
            Ok(())
        };
        let client = &self.roster.client;
        client.executor.spawn(client.measure(Operation::Receipt, send))
    }
}
