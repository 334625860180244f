//! Every receipt ever recorded, in plain entries outside the players' restorable values.
//!
//! Whether a receipt is delivered is not kept here but in the ledger position of the player's
//! version, so it is saved and restored with the goods.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::entries::{
    Place, Stored, UNKNOWN_PRODUCT, damaged, decode, end_address, numbered_address, put,
};
use super::{Appends, REFUND_SUFFIX, Receipt};
use crate::backend::{Fetch, PlainEntry};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::players::Player;
use crate::record::{Address, GLOBAL_SCOPE, LedgerPosition, Reserved, Revision};
use crate::store::requests::{Conflicts, Storage};

/// What delivering an entry does. It never changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Effect {
    Grant,
    /// Nothing: it was refunded before it came.
    Void,
    /// Takes back the entry with this number.
    Revoke(u64),
}

/// What the ledger has under an id.
pub(super) enum Found {
    Nothing,
    /// Only that it is refunded.
    Refunded(Revision),
    /// Only that it is spent.
    Erased,
    Entry(Box<Recorded>, Revision),
}

/// A receipt with its place in the ledger.
#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub(crate) receipt: Receipt,
    pub(crate) store: String,
    /// Counts from 1 for each player record.
    pub(crate) number: u64,
    pub(crate) time: Time,
    pub(crate) effect: Effect,
}

impl Recorded {
    pub(super) fn check_has_a_place(&self) -> Result<()> {
        if self.number == Place::unknown().number {
            return Err(damaged(
                "a salvage has lost whether this id was granted; if it was not, send it under a new id",
            ));
        }
        Ok(())
    }

    /// Fails unless `again`, which has the same id, is the same purchase.
    fn check_is_for(&self, store: &str, again: &Receipt) -> Result<()> {
        let first = &self.receipt;
        self.check_has_a_place()?;
        // The slot may differ: a game may send the character that is playing at the time.
        if (&*self.store, first.player.id()) == (store, again.player.id())
            && (first.product == UNKNOWN_PRODUCT
                || (first.kind, &first.product) == (again.kind, &again.product))
        {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "the id already belongs to product {:?} for {}",
            first.product,
            self.address()
        )))
    }

    pub(super) fn place(&self) -> Place {
        Place {
            store: self.store.clone(),
            player: self.receipt.player.clone(),
            number: self.number,
        }
    }

    /// Whether the player's last save has dealt with it.
    pub(super) async fn is_delivered(&self, storage: &Storage) -> Result<bool> {
        Ok(saved_position(storage, &self.address()).await?.contains(self.number))
    }

    pub(crate) async fn is_refunded(&self, storage: &Storage) -> Result<bool> {
        let refund = [&self.receipt.id, REFUND_SUFFIX].concat();
        Ok(self.effect != Effect::Grant || find(storage, &refund).await?.is_some())
    }

    /// The record that the goods go to.
    pub(crate) fn address(&self) -> Address {
        Address::new(&self.store, GLOBAL_SCOPE, &self.receipt.player.key())
    }
}

pub(crate) async fn find(storage: &Storage, key: &str) -> Result<Option<Recorded>> {
    Ok(match look_up(storage, key).await? {
        Found::Entry(entry, _) => Some(*entry),
        _ => None,
    })
}

pub(super) async fn look_up(storage: &Storage, key: &str) -> Result<Found> {
    let Some(entry) = storage.read_entry(&Reserved::Receipts.address(key)).await? else {
        return Ok(Found::Nothing);
    };
    let stored: Stored = decode(&entry)?;
    if stored.is_erased {
        return Ok(Found::Erased);
    }
    if stored.is_early_refund() {
        return Ok(Found::Refunded(entry.revision));
    }
    let (Place { store, number, .. }, effect) = (stored.place(), stored.effect);
    let time = stored.recorded.unwrap_or(entry.time);
    let recorded = Recorded { receipt: stored.into_receipt(key), store, number, time, effect };
    Ok(Found::Entry(recorded.into(), entry.revision))
}

/// The receipt that a numbered entry names.
pub(super) async fn follow(storage: &Storage, numbered: &PlainEntry) -> Result<Recorded> {
    let id: String = decode(numbered)?;
    match look_up(storage, &id).await? {
        Found::Entry(entry, _) => Ok(*entry),
        Found::Erased => Err(Error::new(ErrorKind::Busy, "an erasure has overtaken the listing")),
        _ => Err(damaged(format_args!("receipt {id:?} is missing"))),
    }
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
    let mut conflicts = Conflicts::default();
    loop {
        let append = async |effect, replaces| {
            let mut appends = Appends::default();
            let place = appends.add(storage, store, receipt, effect, replaces).await?;
            Ok::<_, Error>((place, effect, appends.beside(Vec::new(), &storage.client)?))
        };
        let (place, effect, writes) = match look_up(storage, &receipt.id).await? {
            Found::Nothing => append(Effect::Grant, Revision::ABSENT).await?,
            Found::Refunded(revision) => append(Effect::Void, revision).await?,
            Found::Erased => {
                return Err(Error::invalid("the id belongs to a player who was erased"));
            }
            Found::Entry(known, revision) => {
                known.check_is_for(store, receipt)?;
                if known.receipt.product != UNKNOWN_PRODUCT {
                    return Ok(*known);
                }
                // A salvage has left only its place.
                let (place, address) = (known.place(), Reserved::Receipts.address(&receipt.id));
                let write = put(address, revision, &Stored::of(receipt, &place, Effect::Grant))?;
                (place, Effect::Grant, vec![write])
            }
        };
        if let Some(applied) = storage.commit(writes).await? {
            let Place { store, player, number } = place;
            let receipt = Receipt { player, ..receipt.clone() };
            return Ok(Recorded { receipt, store, number, time: applied.time, effect });
        }
        conflicts.count()?;
    }
}

/// The player's entries that `position` lacks, oldest first.
pub(crate) async fn undelivered(
    storage: &Storage,
    store: &str,
    player: &Player,
    position: &LedgerPosition,
) -> Result<Vec<Recorded>> {
    let (last, _) = end(storage, &end_address(store, player)).await?;
    let read = |number| async move {
        // Only a salvage leaves a number without an entry.
        match storage.read_entry(&numbered_address(store, player, number)).await? {
            Some(numbered) => follow(storage, &numbered).await.map(Some),
            None => Ok(None),
        }
    };
    let mut entries: Vec<_> =
        in_order(position.missing(last).map(read)).await?.into_iter().flatten().collect();
    // A stand-in waits for the shop to say what was bought.
    entries.retain(|entry| entry.receipt.product != UNKNOWN_PRODUCT);
    Ok(entries)
}

/// Makes `reads` side by side, so that on a remote backend they share round trips.
pub(super) async fn in_order<T, Read: Future<Output = Result<T>>>(
    reads: impl Iterator<Item = Read>,
) -> Result<Vec<T>> {
    const AT_ONCE: usize = 128;
    stream::iter(reads).buffered(AT_ONCE).try_collect().await
}

/// The ledger position of the last save of the record at `address`.
pub(crate) async fn saved_position(storage: &Storage, address: &Address) -> Result<LedgerPosition> {
    let latest = storage.read(address, Fetch::InfoOnly).await?.latest;
    Ok(latest.map(|latest| latest.info.ledger).unwrap_or_default())
}
