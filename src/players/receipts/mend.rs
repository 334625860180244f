//! Makes the ledger agree with itself again after a salvage has lost some of its entries.
//!
//! A receipt is in several entries, and any of them may be gone. What matters is that no number is
//! given out twice, and that no id is forgotten. A lost receipt gets a stand-in, which the
//! shop's next attempt fills in.

use serde::Serialize;

use super::entries::{Place, Stored, decode, end_address, put};
use super::ledger;
use crate::error::Result;
use crate::players::Player;
use crate::record::{Address, Reserved, Revision};
use crate::store::requests::{EntryScan, Storage};

/// `lost` are the entries that are known to be gone. Nobody else may be using the vault.
pub(crate) async fn mend_ledger(storage: &Storage, lost: &[Address]) -> Result<()> {
    let mut receipts = EntryScan::of(Reserved::Receipts);
    while let Some((address, entry)) = receipts.next(storage).await? {
        let stored: Stored = decode(&entry)?;
        if !stored.is_early_refund() && !stored.is_erased {
            put_if_absent(storage, stored.place().address(), &address.key()).await?;
        }
    }
    let mut numbered = EntryScan::of(Reserved::Ledger);
    while let Some((address, entry)) = numbered.next(storage).await? {
        if let Some(place) = Place::at(&address) {
            raise_end(storage, &place.store, &place.player, place.number).await?;
            let receipt = Reserved::Receipts.address(&decode::<String>(&entry)?);
            put_if_absent(storage, receipt, &Stored::stand_in(&place)).await?;
        }
    }
    for address in lost.iter().filter(|address| address.is_in(Reserved::Receipts)) {
        put_if_absent(storage, address.clone(), &Stored::stand_in(&Place::unknown())).await?;
    }
    Ok(())
}

async fn raise_end(storage: &Storage, store: &str, player: &Player, number: u64) -> Result<()> {
    let address = end_address(store, player);
    let (last, revision) = ledger::end(storage, &address).await?;
    if last < number {
        storage.commit(vec![put(address, revision, &number)?]).await?;
    }
    Ok(())
}

async fn put_if_absent(storage: &Storage, address: Address, value: &impl Serialize) -> Result<()> {
    storage.commit(vec![put(address, Revision::ABSENT, value)?]).await.map(drop)
}
