//! Every receipt ever recorded, in plain entries outside the players' restorable values.
//!
//! | reserved store | key | value |
//! |---|---|---|
//! | receipts | receipt id | the receipt, its store and its number |
//! | ledger | store, user id, slot, number | receipt id |
//! | ledger ends | store, user id, slot | the last number |
//!
//! One commit writes all three. Whether an entry is delivered is not kept here but in the
//! ledger position of the player's version, so it is saved and restored with the goods.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Receipt;
use crate::backend::{Fetch, Lifetime, Mutation, PlainEntry, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::players::Player;
use crate::record::{Address, GLOBAL_SCOPE, LedgerPosition, Reserved, Revision, UserId};
use crate::store::Paging;
use crate::store::requests::{Conflicts, Storage};
use crate::value::Document;

/// A receipt with its place in the ledger.
#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub(crate) receipt: Receipt,
    pub(crate) store: String,
    /// Counts from 1 for each player record.
    pub(crate) number: u64,
    pub(crate) time: Time,
}

/// The stored form, as MessagePack with named fields.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    store: String,
    user: UserId,
    slot: Option<String>,
    number: u64,
    product: String,
    quantity: u32,
    source: Option<String>,
    payload: Option<Bytes>,
}

/// A receipt's number in one player's ledger.
pub(super) struct Place {
    pub(super) store: String,
    pub(super) player: Player,
    pub(super) number: u64,
}

/// No real product has this name.
const UNKNOWN_PRODUCT: &str = "";

fn player_of(user: UserId, slot: Option<&str>) -> Player {
    slot.map_or_else(|| Player::from(&user), |slot| Player::with_slot(&user, slot))
}

impl Place {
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
    /// Stands in for a receipt that damage has taken.
    pub(super) fn of_unknown_product(Place { store, player, number }: &Place) -> Self {
        Self {
            store: store.clone(),
            user: player.id().clone(),
            slot: player.slot().map(str::to_owned),
            number: *number,
            product: UNKNOWN_PRODUCT.into(),
            quantity: 1,
            source: None,
            payload: None,
        }
    }

    pub(super) fn place(&self) -> Place {
        let player = player_of(self.user.clone(), self.slot.as_deref());
        Place { store: self.store.clone(), player, number: self.number }
    }
}

impl Recorded {
    /// The record that the goods go to.
    pub(crate) fn address(&self) -> Address {
        Address::new(&self.store, GLOBAL_SCOPE, &self.receipt.player.key())
    }
}

/// What the keys of all a user's characters start with.
fn user_key(store: &str, user: &UserId) -> String {
    format!("{store}\0{user}\0")
}

fn player_key(store: &str, player: &Player) -> String {
    format!("{}{}\0", user_key(store, player.id()), player.slot().unwrap_or_default())
}

/// Receipts for one player queue on this address, apart from the player's own queue.
pub(super) fn end_address(store: &str, player: &Player) -> Address {
    Reserved::LedgerEnds.address(&player_key(store, player))
}

fn numbered_address(store: &str, player: &Player, number: u64) -> Address {
    Reserved::Ledger.address(&format!("{}{number:020}", player_key(store, player)))
}

fn damaged(what: impl std::fmt::Display) -> Error {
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

pub(crate) async fn find(storage: &Storage, id: &str) -> Result<Option<Recorded>> {
    let Some(entry) = storage.read_entry(&Reserved::Receipts.address(id)).await? else {
        return Ok(None);
    };
    let Stored { store, user, slot, number, product, quantity, source, payload } = decode(&entry)?;
    let player = player_of(user, slot.as_deref());
    let receipt = Receipt {
        id: id.to_owned(),
        player,
        product,
        quantity,
        source,
        payload: payload.map(Document::trusted),
    };
    Ok(Some(Recorded { receipt, store, number, time: entry.time }))
}

/// The receipt that a numbered entry names.
async fn follow(storage: &Storage, numbered: &PlainEntry) -> Result<Recorded> {
    let id: String = decode(numbered)?;
    find(storage, &id).await?.ok_or_else(|| damaged(format_args!("receipt {id:?} is missing")))
}

/// The last number of a player's ledger, and the revision that says so.
pub(super) async fn end(storage: &Storage, address: &Address) -> Result<(u64, Revision)> {
    storage
        .read_entry(address)
        .await?
        .map_or(Ok((0, Revision::ABSENT)), |entry| Ok((decode(&entry)?, entry.revision)))
}

/// Binds the receipt's id to its user and product for good, or finds that this was done.
pub(super) async fn record(storage: &Storage, store: &str, receipt: &Receipt) -> Result<Recorded> {
    let Receipt { id, player, product, quantity, source, payload } = receipt;
    let end_address = end_address(store, player);
    let mut conflicts = Conflicts::default();
    loop {
        if let Some(known) = find(storage, id).await? {
            let first = &known.receipt;
            // The slot may differ: a game may send the character that is playing at the time.
            if (&*known.store, first.player.id()) != (store, player.id())
                || ![product, UNKNOWN_PRODUCT].contains(&&*first.product)
            {
                return Err(Error::invalid(format_args!(
                    "the id already belongs to product {:?} for {}",
                    first.product,
                    known.address()
                )));
            }
            return Ok(known);
        }
        let (last, revision) = end(storage, &end_address).await?;
        // After a salvage, the record may have goods whose entries are all gone.
        let record = Address::new(store, GLOBAL_SCOPE, &player.key());
        let number = last.max(saved_position(storage, &record).await?.highest()) + 1;
        let stored = Stored {
            store: store.to_owned(),
            user: player.id().clone(),
            slot: player.slot().map(str::to_owned),
            number,
            product: product.clone(),
            quantity: *quantity,
            source: source.clone(),
            payload: payload.as_ref().map(|payload| payload.bytes().clone()),
        };
        let writes = vec![
            put(Reserved::Receipts.address(id), Revision::ABSENT, &stored)?,
            put(numbered_address(store, player, number), Revision::ABSENT, id)?,
            put(end_address.clone(), revision, &number)?,
        ];
        match storage.commit(writes).await? {
            Some(applied) => {
                return Ok(Recorded {
                    receipt: receipt.clone(),
                    store: stored.store,
                    number,
                    time: applied.time,
                });
            }
            None => conflicts.count()?,
        }
    }
}

/// The player's entries that `position` lacks, oldest first.
pub(in crate::players) async fn undelivered(
    storage: &Storage,
    store: &str,
    player: &Player,
    position: &LedgerPosition,
) -> Result<Vec<Recorded>> {
    let (last, _) = end(storage, &end_address(store, player)).await?;
    let mut entries = Vec::new();
    for number in position.missing(last) {
        let numbered = storage.read_entry(&numbered_address(store, player, number)).await?;
        // Only a salvage leaves a number without an entry.
        if let Some(numbered) = numbered {
            entries.push(follow(storage, &numbered).await?);
        }
    }
    Ok(entries)
}

/// The entries for a page of one character, or of all if `player` has no slot, each with its place.
pub(super) async fn list(
    storage: &Storage,
    store: &str,
    player: &Player,
    paging: &Paging,
) -> Result<Vec<(Address, Recorded)>> {
    let prefix = if player.slot().is_some() {
        player_key(store, player)
    } else {
        user_key(store, player.id())
    };
    let scan = paging.scan(Reserved::Ledger.address(&prefix).as_str())?;
    let mut entries = Vec::new();
    for (address, numbered) in storage.query(|backend| backend.scan_entries(&scan)).await? {
        entries.push((address, follow(storage, &numbered).await?));
    }
    Ok(entries)
}

/// The ledger position of the last save of the record at `address`.
pub(super) async fn saved_position(storage: &Storage, address: &Address) -> Result<LedgerPosition> {
    Ok(storage
        .read(address, Fetch::InfoOnly)
        .await?
        .latest
        .map(|latest| latest.info.ledger)
        .unwrap_or_default())
}
