//! Makes the ledger agree with itself again after a salvage has lost some of its entries.
//!
//! A receipt is in three entries, and any of them may be gone. What matters is that no number is
//! given out twice, and that an id whose goods were given is still known.

use super::ledger::{self, Place, Stored};
use crate::backend::{Mutation, PlainEntry, Scan, Write};
use crate::error::Result;
use crate::players::Player;
use crate::record::{Address, GLOBAL_SCOPE, Reserved, Revision};
use crate::store::requests::Storage;

const PAGE: usize = 1024;

/// Nobody else may be using the vault.
pub(crate) async fn mend_ledger(storage: &Storage) -> Result<()> {
    let mut receipts = Entries::of(Reserved::Receipts);
    while let Some((address, entry)) = receipts.next(storage).await? {
        let place = ledger::decode::<Stored>(&entry)?.place();
        if storage.read_entry(&place.address()).await?.is_none() {
            storage
                .commit(vec![ledger::put(place.address(), Revision::ABSENT, &address.key())?])
                .await?;
        }
    }
    let mut numbered = Entries::of(Reserved::Ledger);
    while let Some((address, entry)) = numbered.next(storage).await? {
        if let Some(place) = Place::at(&address) {
            raise_end(storage, &place.store, &place.player, place.number).await?;
            stand_in_for_receipt(storage, &place, &entry).await?;
        }
    }
    Ok(())
}

async fn raise_end(storage: &Storage, store: &str, player: &Player, number: u64) -> Result<()> {
    let address = ledger::end_address(store, player);
    let (last, revision) = ledger::end(storage, &address).await?;
    if last < number {
        storage.commit(vec![ledger::put(address, revision, &number)?]).await?;
    }
    Ok(())
}

/// If the receipt is lost and its goods were given, its id must stay taken. If they were not, its
/// place is left empty, so that the shop's next attempt records it anew.
async fn stand_in_for_receipt(
    storage: &Storage,
    place: &Place,
    numbered: &PlainEntry,
) -> Result<()> {
    let address = Reserved::Receipts.address(&ledger::decode::<String>(numbered)?);
    if storage.read_entry(&address).await?.is_some() {
        return Ok(());
    }
    let record = Address::new(&place.store, GLOBAL_SCOPE, &place.player.key());
    let write = match ledger::saved_position(storage, &record).await?.contains(place.number) {
        true => ledger::put(address, Revision::ABSENT, &Stored::of_unknown_product(place))?,
        false => Write::entry(place.address(), None, Mutation::DeleteEntry),
    };
    storage.commit(vec![write]).await.map(drop)
}

/// Goes through a reserved store.
struct Entries {
    scan: Scan,
    page: std::vec::IntoIter<(Address, PlainEntry)>,
}

impl Entries {
    fn of(store: Reserved) -> Self {
        let prefix = store.address("").as_str().to_owned();
        Self { scan: Scan { prefix, after: None, limit: PAGE }, page: Vec::new().into_iter() }
    }

    async fn next(&mut self, storage: &Storage) -> Result<Option<(Address, PlainEntry)>> {
        if self.page.len() == 0 {
            self.page =
                storage.query(|backend| backend.scan_entries(&self.scan)).await?.into_iter();
        }
        Ok(self
            .page
            .next()
            .inspect(|(address, _)| self.scan.after = Some(address.as_str().to_owned())))
    }
}
