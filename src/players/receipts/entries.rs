//! The plain entries in which the ledger stores a receipt. One commit writes them all.
//!
//! | reserved store | key | value |
//! |---|---|---|
//! | receipts | receipt id | the receipt, its store and its number |
//! | ledger | store, user id, slot, number | receipt id |
//! | ledger ends | store, user id, slot | the last number |
//! | ledger dates | store, time, receipt id | receipt id |
//!
//! A refund is stored likewise, under its purchase's id and a suffix.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ledger::Effect;
use super::{REFUND_SUFFIX, Receipt, ReceiptKind};
use crate::backend::{Lifetime, Mutation, PlainEntry, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::players::Player;
use crate::record::{Address, AdminNote, Reserved, Revision, UserId};
use crate::value::Document;

/// The stored form, as MessagePack with named fields.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    store: String,
    user: UserId,
    slot: Option<String>,
    number: u64,
    product: String,
    quantity: u32,
    pub(super) source: Option<String>,
    payload: Option<Bytes>,
    pub(super) kind: ReceiptKind,
    admin: Option<AdminNote>,
    pub(super) effect: Effect,
    /// If so, only the id is real.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_erased: bool,
    /// When it was recorded, if its entry has been rewritten since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) recorded: Option<Time>,
}

/// A receipt's number in one player's ledger.
pub(super) struct Place {
    pub(super) store: String,
    pub(super) player: Player,
    pub(super) number: u64,
}

/// No real product has this name.
pub(super) const UNKNOWN_PRODUCT: &str = "";

fn player_of(user: UserId, slot: Option<&str>) -> Player {
    slot.map_or_else(|| Player::from(&user), |slot| Player::with_slot(&user, slot))
}

impl Place {
    /// For an id of which nothing else is left. No real number is 0.
    pub(super) fn unknown() -> Self {
        Self { store: String::new(), player: Player::from(0), number: 0 }
    }

    /// The place that the numbered entry at `address` is for.
    pub(super) fn at(address: &Address) -> Option<Self> {
        let [store, user, slot, number] = address.key().split('\0').collect::<Vec<_>>()[..] else {
            return None;
        };
        let player = player_of(user.into(), Some(slot).filter(|slot| !slot.is_empty()));
        Some(Self { store: store.into(), player, number: number.parse().ok()? })
    }

    pub(super) fn address(&self) -> Address {
        numbered_address(&self.store, &self.player, self.number)
    }
}

impl Stored {
    pub(super) fn of(
        receipt: &Receipt,
        Place { store, player, number }: &Place,
        effect: Effect,
    ) -> Self {
        Self {
            kind: receipt.kind,
            admin: receipt.admin.clone(),
            effect,
            store: store.clone(),
            user: player.id().clone(),
            slot: player.slot().map(str::to_owned),
            number: *number,
            product: receipt.product.clone(),
            quantity: receipt.quantity,
            source: receipt.source.clone(),
            payload: receipt.payload.as_ref().map(|payload| payload.to_bytes()),
            is_erased: false,
            recorded: None,
        }
    }

    /// For a receipt that damage has taken.
    pub(super) fn stand_in(place: &Place) -> Self {
        Self::of(&Receipt::new("", place.player.clone(), UNKNOWN_PRODUCT), place, Effect::Grant)
    }

    /// For an id that was refunded before its receipt came.
    pub(super) fn early_refund() -> Self {
        Self { effect: Effect::Void, ..Self::stand_in(&Place::unknown()) }
    }

    /// For an id whose player has been erased.
    pub(super) fn erased() -> Self {
        Self { is_erased: true, ..Self::stand_in(&Place::unknown()) }
    }

    /// `written` is the time of its entry.
    pub(super) fn without_source(self, written: Time) -> Self {
        Self { source: None, recorded: self.recorded.or(Some(written)), ..self }
    }

    pub(super) fn owner(&self) -> Option<&UserId> {
        (self.number != Place::unknown().number).then_some(&self.user)
    }

    pub(super) fn is_early_refund(&self) -> bool {
        self.effect == Effect::Void && self.number == Place::unknown().number
    }

    pub(super) fn into_receipt(self, key: &str) -> Receipt {
        let id = key.strip_suffix(REFUND_SUFFIX).unwrap_or(key);
        let Self { kind, user, slot, product, quantity, source, payload, admin, .. } = self;
        let (player, payload) = (player_of(user, slot.as_deref()), payload.map(Document::trusted));
        Receipt {
            id: id.to_owned(),
            kind: if id == key { kind } else { ReceiptKind::Refund },
            player,
            product,
            quantity,
            source,
            payload,
            admin,
        }
    }

    pub(super) fn place(&self) -> Place {
        let player = player_of(self.user.clone(), self.slot.as_deref());
        Place { store: self.store.clone(), player, number: self.number }
    }
}

/// What the keys of all a user's characters start with.
pub(super) fn user_key(store: &str, user: &UserId) -> String {
    format!("{store}\0{user}\0")
}

pub(super) fn player_key(store: &str, player: &Player) -> String {
    format!("{}{}\0", user_key(store, player.id()), player.slot().unwrap_or_default())
}

/// Receipts for one player queue on this address, apart from the player's own queue.
pub(super) fn end_address(store: &str, player: &Player) -> Address {
    Reserved::LedgerEnds.address(&player_key(store, player))
}

pub(super) fn numbered_address(store: &str, player: &Player, number: u64) -> Address {
    Reserved::Ledger.address(&format!("{}{number:020}", player_key(store, player)))
}

pub(super) fn dated_prefix(store: &str) -> Address {
    Reserved::LedgerDates.address(&format!("{store}\0"))
}

pub(super) fn dated_address(store: &str, time: Time, key: &str) -> Address {
    Reserved::LedgerDates.address(&format!("{store}\0{:020}\0{key}", time.unix_micros().max(0)))
}

pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format_args!("the ledger is damaged: {what}"))
}

pub(super) fn decode<T: DeserializeOwned>(entry: &PlainEntry) -> Result<T> {
    rmp_serde::from_slice(&entry.value).map_err(damaged)
}

pub(super) fn put(address: Address, revision: Revision, value: &impl Serialize) -> Result<Write> {
    let value = rmp_serde::to_vec_named(value).map_err(Error::invalid)?.into();
    Ok(Write::entry(
        address,
        Some(revision),
        Mutation::PutEntry { value, lifetime: Lifetime::Forever },
    ))
}
