//! Every receipt ever recorded, in plain entries outside the players' restorable values.
//!
//! Whether a receipt is delivered is not kept here but in the ledger position of the player's
//! version, so it is saved and restored with the goods.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Receipt;
use super::entries::{
    Place, Stored, UNKNOWN_PRODUCT, damaged, decode, end_address, numbered_address, player_key,
    put, user_key,
};
use crate::backend::{Fetch, PlainEntry, Write};
use crate::error::{Error, Result};
use crate::host::Time;
use crate::players::Player;
use crate::record::{Address, GLOBAL_SCOPE, LedgerPosition, Reserved, Revision};
use crate::store::Paging;
use crate::store::requests::{Conflicts, Storage};

/// A receipt with its place in the ledger.
#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub(crate) receipt: Receipt,
    pub(crate) store: String,
    /// Counts from 1 for each player record.
    pub(crate) number: u64,
    pub(crate) time: Time,
}

impl Recorded {
    /// Fails unless `again`, which has the same id, is the same purchase.
    fn check_is_for(&self, store: &str, again: &Receipt) -> Result<()> {
        let first = &self.receipt;
        if self.number == Place::unknown().number {
            return Err(damaged(
                "a salvage has lost whether this id was granted; if it was not, send it under a new id",
            ));
        }
        // The slot may differ: a game may send the character that is playing at the time.
        if (&*self.store, first.player.id()) == (store, again.player.id())
            && [&again.product, UNKNOWN_PRODUCT].contains(&&*first.product)
        {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "the id already belongs to product {:?} for {}",
            first.product,
            self.address()
        )))
    }

    /// The record that the goods go to.
    pub(crate) fn address(&self) -> Address {
        Address::new(&self.store, GLOBAL_SCOPE, &self.receipt.player.key())
    }
}

pub(crate) async fn find(storage: &Storage, id: &str) -> Result<Option<Recorded>> {
    let entry = storage.read_entry(&Reserved::Receipts.address(id)).await?;
    entry.map(|entry| recorded(id, &entry)).transpose()
}

fn recorded(id: &str, entry: &PlainEntry) -> Result<Recorded> {
    let stored: Stored = decode(entry)?;
    let Place { store, number, .. } = stored.place();
    Ok(Recorded { receipt: stored.into_receipt(id), store, number, time: entry.time })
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
    let address = Reserved::Receipts.address(&receipt.id);
    let mut conflicts = Conflicts::default();
    loop {
        let entry = storage.read_entry(&address).await?;
        let (place, mut writes) = match &entry {
            None => next_place(storage, store, receipt).await?,
            Some(entry) => {
                let known = recorded(&receipt.id, entry)?;
                known.check_is_for(store, receipt)?;
                if known.receipt.product != UNKNOWN_PRODUCT {
                    return Ok(known);
                }
                (
                    Place {
                        store: known.store,
                        player: known.receipt.player,
                        number: known.number,
                    },
                    Vec::new(),
                )
            }
        };
        let revision = entry.map_or(Revision::ABSENT, |entry| entry.revision);
        writes.insert(0, put(address.clone(), revision, &Stored::of(receipt, &place))?);
        if let Some(applied) = storage.commit(writes).await? {
            let Place { store, player, number } = place;
            let receipt = Receipt { player, ..receipt.clone() };
            return Ok(Recorded { receipt, store, number, time: applied.time });
        }
        conflicts.count()?;
    }
}

/// The place after the last in the player's ledger, and the writes that take it for `receipt`.
async fn next_place(
    storage: &Storage,
    store: &str,
    receipt: &Receipt,
) -> Result<(Place, Vec<Write>)> {
    let end_address = end_address(store, &receipt.player);
    let (last, revision) = end(storage, &end_address).await?;
    // After a salvage, the record may have goods whose entries are all gone.
    let record = Address::new(store, GLOBAL_SCOPE, &receipt.player.key());
    let number = last.max(saved_position(storage, &record).await?.highest()) + 1;
    let place = Place { store: store.to_owned(), player: receipt.player.clone(), number };
    let writes = vec![
        put(place.address(), Revision::ABSENT, &receipt.id)?,
        put(end_address, revision, &number)?,
    ];
    Ok((place, writes))
}

/// The player's entries that `position` lacks, oldest first.
pub(in crate::players) async fn undelivered(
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
    let read = |(address, numbered): (Address, PlainEntry)| async move {
        Ok((address, follow(storage, &numbered).await?))
    };
    in_order(storage.query(|backend| backend.scan_entries(&scan)).await?.into_iter().map(read))
        .await
}

/// Makes `reads` side by side, so that on a remote backend they share round trips.
async fn in_order<T, Read: Future<Output = Result<T>>>(
    reads: impl Iterator<Item = Read>,
) -> Result<Vec<T>> {
    const AT_ONCE: usize = 128;
    stream::iter(reads).buffered(AT_ONCE).try_collect().await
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
