//! The writes that add entries to the ends of players' ledgers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Receipt;
use super::entries::{Place, Stored, dated_address, end_address, put};
use super::ledger::{self, Effect, Found};
use crate::backend::{Fetch, Mutation, RecordState, Write};
use crate::error::{ErrorKind, Result};
use crate::record::{Address, GLOBAL_SCOPE, Lock, LockChange, LockCondition, Reserved, Revision};
use crate::store::locks::Letter;
use crate::store::requests::{Client, Storage};

/// All are conditional, so they fail together if anything has come first.
#[derive(Default)]
pub(in crate::players) struct Appends {
    writes: Vec<Write>,
    /// The last number of each ledger, and the revision that it was read at.
    ends: BTreeMap<Address, (u64, Revision)>,
    /// The lock of each record that gets an entry.
    locks: Vec<(Address, Option<Lock>)>,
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
                let state = match storage.read(&record, Fetch::InfoOnly).await {
                    // Its entries wait until it has been repaired.
                    Err(error) if error.kind() == ErrorKind::Corrupt => None,
                    read => Some(read?),
                };
                let delivered = state
                    .as_ref()
                    .and_then(RecordState::info)
                    .map_or(0, |info| info.ledger.highest());
                self.locks.extend(state.map(|state| (record, state.lock)));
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

    /// Adds them to `writes`, with a letter to each other server that has one of the players. They hold only
    /// while the locks are the same, so whoever takes one later finds the entries when it loads.
    pub(in crate::players) fn beside(
        self,
        mut writes: Vec<Write>,
        client: &Client,
    ) -> Result<Vec<Write>> {
        let written = writes.len();
        for (address, lock) in self.locks {
            if let Some(lock) = lock.as_ref().filter(|lock| lock.lease != client.lease.id) {
                writes.push(Letter::Look.to(lock.lease, &address)?);
            }
            if writes[..written].iter().all(|write| write.address != address) {
                let lock = lock.map_or(LockCondition::Free, |lock| LockCondition::HeldBy(lock.id));
                let mutation = Mutation::Record { lock: LockChange::Keep, version: None };
                writes.push(Write { address, revision: None, lock, mutation });
            }
        }
        let ends =
            self.ends.into_iter().map(|(address, (last, revision))| put(address, revision, &last));
        writes.into_iter().chain(self.writes).map(Ok).chain(ends).collect()
    }
}
