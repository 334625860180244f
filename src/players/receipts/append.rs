//! The writes that add entries to the ends of players' ledgers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Receipt;
use super::entries::{Place, Stored, dated_address, end_address, put};
use super::ledger::{self, Effect, Found};
use crate::backend::Write;
use crate::error::Result;
use crate::record::{Address, GLOBAL_SCOPE, Reserved, Revision};
use crate::store::requests::Storage;

/// All are conditional, so they fail together if anything has come first.
#[derive(Default)]
pub(in crate::players) struct Appends {
    writes: Vec<Write>,
    /// The last number of each ledger, and the revision that it was read at.
    ends: BTreeMap<Address, (u64, Revision)>,
}

impl Appends {
    /// For a gift whose id the game learnt before it was recorded, and so may have used already.
    pub(in crate::players) async fn add_unless_known(
        &mut self,
        storage: &Storage,
        store: &str,
        gift: &Receipt,
    ) -> Result<()> {
        let (effect, replaces) = match ledger::look_up(storage, &gift.id).await? {
            Found::Nothing => (Effect::Grant, Revision::ABSENT),
            Found::Refunded(revision) => (Effect::Void, revision),
            Found::Entry(..) | Found::Erased => return Ok(()),
        };
        self.add(storage, store, gift, effect, replaces).await.map(drop)
    }

    /// `replaces` is the revision of the entry for its id. Returns its place.
    pub(super) async fn add(
        &mut self,
        storage: &Storage,
        store: &str,
        receipt: &Receipt,
        effect: Effect,
        replaces: Revision,
    ) -> Result<Place> {
        let (last, _) = match self.ends.entry(end_address(store, &receipt.player)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let (last, revision) = ledger::end(storage, unknown.key()).await?;
                // After a salvage, the record may have goods whose entries are all gone.
                let record = Address::new(store, GLOBAL_SCOPE, &receipt.player.key());
                let delivered = ledger::saved_position(storage, &record).await?.highest();
                unknown.insert((last.max(delivered), revision))
            }
        };
        *last += 1;
        let place =
            Place { store: store.to_owned(), player: receipt.player.clone(), number: *last };
        let (key, now) = (receipt.ledger_key(), storage.client.backend.now());
        self.writes.extend([
            put(Reserved::Receipts.address(&key), replaces, &Stored::of(receipt, &place, effect))?,
            put(place.address(), Revision::ABSENT, &key)?,
            put(dated_address(store, now, &key), Revision::ABSENT, &key)?,
        ]);
        Ok(place)
    }

    pub(in crate::players) fn into_writes(self) -> Result<Vec<Write>> {
        let ends =
            self.ends.into_iter().map(|(address, (last, revision))| put(address, revision, &last));
        self.writes.into_iter().map(Ok).chain(ends).collect()
    }
}
