//! A receipt, and the answers to one.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::host::Time;
use crate::players::Player;
use crate::record::AdminNote;
use crate::value::{Document, Limits};

const MAX_PAYLOAD_BYTES: usize = 64 << 10;

/// Sets a refund's key in the ledger apart from its purchase's. No id has a NUL.
pub(crate) const REFUND_SUFFIX: &str = "\0refund";

/// What an entry of the ledger is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ReceiptKind {
    /// From [`process_receipt`](crate::Players::process_receipt).
    #[default]
    Purchase,
    /// From [`send_gift`](crate::Players::send_gift).
    Gift,
    /// From [`refund`](crate::Players::refund).
    Refund,
}

/// A shop's word that a player has paid for something.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Receipt {
    /// Unique in the whole vault, for good. With several shops, put the shop's name in it.
    pub id: String,
    /// Whether it is for a purchase, a gift or a refund. A refund has the id of what it revokes.
    pub kind: ReceiptKind,
    /// Who gets the goods: a user's main record, or one character.
    pub player: Player,
    /// Picks the handler.
    pub product: String,
    /// For the handler to apply. Default 1.
    pub quantity: u32,
    /// Where it came from, such as `steam`.
    pub source: Option<String>,
    /// Anything else that the handler or support staff need, up to 64 KiB.
    pub payload: Option<Document>,
    /// Who recorded it and why, if it was [an operator](crate::Players::as_admin).
    pub admin: Option<AdminNote>,
}

impl Receipt {
    /// A receipt for one of `product`.
    pub fn new(
        id: impl Into<String>,
        player: impl Into<Player>,
        product: impl Into<String>,
    ) -> Self {
        Self {
            id: id.into(),
            kind: ReceiptKind::Purchase,
            player: player.into(),
            product: product.into(),
            quantity: 1,
            source: None,
            payload: None,
            admin: None,
        }
    }

    /// Sets the quantity.
    #[must_use]
    pub fn with_quantity(self, quantity: u32) -> Self {
        Self { quantity, ..self }
    }

    /// Sets the source.
    #[must_use]
    pub fn with_source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Sets the payload.
    #[must_use]
    pub fn with_payload(self, payload: Document) -> Self {
        Self { payload: Some(payload), ..self }
    }

    pub(in crate::players) fn ledger_key(&self) -> String {
        [self.id.as_str(), if self.kind == ReceiptKind::Refund { REFUND_SUFFIX } else { "" }]
            .concat()
    }

    pub(in crate::players) fn check(&self, limits: &Limits) -> Result<()> {
        if self.kind == ReceiptKind::Refund {
            return Err(Error::invalid("a refund is made with `refund`"));
        }
        self.player.check(limits)?;
        limits.check_name("the receipt id", &self.id)?;
        limits.check_name("the product", &self.product)?;
        self.source.iter().try_for_each(|source| limits.check_name("the source", source))?;
        self.admin.iter().try_for_each(|note| note.check(limits))?;
        if self.quantity == 0 {
            return Err(Error::invalid("the quantity is 0"));
        }
        let limits = Limits { value_bytes: MAX_PAYLOAD_BYTES, ..*limits };
        self.payload
            .iter()
            .try_for_each(|payload| payload.check_limits(&limits, 0))
            .map_err(|error| error.about("the payload"))
    }
}

/// The goods are durable, from this call or an earlier one. Tell the shop that it is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Granted;

/// The goods are not known to be durable. Sending the receipt again is always safe.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotProcessedYet {
    /// Why. `InvalidInput` will not pass; `NotLoaded` means that the player is not here.
    pub reason: Error,
    /// Whether the receipt is in the ledger. If so it is delivered at the player's next load,
    /// even if it is never sent again.
    pub recorded: bool,
}

impl From<Error> for NotProcessedYet {
    fn from(reason: Error) -> Self {
        Self { reason, recorded: false }
    }
}

impl fmt::Display for NotProcessedYet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state =
            if self.recorded { "is recorded but not granted yet" } else { "is not recorded" };
        write!(f, "the receipt {state}: {}", self.reason)
    }
}

impl std::error::Error for NotProcessedYet {}

/// A receipt in the ledger.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Purchase {
    /// As it was first sent.
    pub receipt: Receipt,
    /// When it was recorded.
    pub recorded: Time,
    /// Whether the player's last save has dealt with it. That gives no goods if it was refunded first.
    pub granted: bool,
    /// Whether it has been refunded, or is itself a refund.
    pub refunded: bool,
    /// Whether a restore has taken its goods away for good. It still counts as granted.
    pub withheld: bool,
}
