//! Cuts the ledger's links to a user. Each of their ids stays behind, spent and with nothing else.

use std::collections::BTreeSet;

use super::ReceiptKind;
use super::entries::{Stored, decode, put, user_key};
use crate::backend::{PlainEntry, Write};
use crate::error::Result;
use crate::players::Player;
use crate::record::{Address, Part, Pattern, Reserved, UserId};
use crate::store::requests::{Conflicts, EntryScan, Storage};

const WRITES_AT_ONCE: usize = 512;

/// The receipts that name some users.
#[derive(Default)]
pub(crate) struct Mentions {
    own: Vec<(Address, PlainEntry)>,
    /// Other players', which have one of the users as their source.
    sent: Vec<(Address, PlainEntry)>,
}

/// The entries whose keys name `user`, in any store.
pub(crate) fn ledger_of(user: &UserId) -> [Pattern; 2] {
    [Reserved::Ledger, Reserved::LedgerEnds].map(|store| {
        let any_store = Pattern::exactly(&store.address("")).then(Part::Name);
        any_store.then_text(&user_key("", user)).then(Part::Rest)
    })
}

/// A shop may have a number for its name, so a bare id does not count in a purchase.
fn is_from(stored: &Stored, user: &UserId) -> bool {
    stored.source.as_ref().is_some_and(|source| {
        *source == Player::from(user).key()
            || source.starts_with(&Player::with_slot(user, "").key())
            || (source == user.as_str() && stored.kind != ReceiptKind::Purchase)
    })
}

impl Mentions {
    /// It reads every receipt, since nothing lists them by source.
    pub(crate) async fn of(storage: &Storage, users: &BTreeSet<UserId>) -> Result<Self> {
        let (mut found, mut receipts) = (Self::default(), EntryScan::of(Reserved::Receipts));
        while let Some((address, entry)) = receipts.next(storage).await? {
            let stored: Stored = decode(&entry)?;
            if stored.owner().is_some_and(|owner| users.contains(owner)) {
                found.own.push((address, entry));
            } else if users.iter().any(|user| is_from(&stored, user)) {
                found.sent.push((address, entry));
            }
        }
        Ok(found)
    }

    pub(crate) fn own(&self) -> u64 {
        self.own.len() as u64
    }

    pub(crate) fn sent(&self) -> u64 {
        self.sent.len() as u64
    }

    /// Nothing may be added to the users' ledgers meanwhile. Returns what there was.
    pub(crate) async fn erase(storage: &Storage, users: &BTreeSet<UserId>) -> Result<Self> {
        let (first, mut conflicts) = (Self::of(storage, users).await?, Conflicts::default());
        let mut is_done = first.try_to_erase(storage).await?;
        while !is_done {
            conflicts.count()?;
            is_done = Self::of(storage, users).await?.try_to_erase(storage).await?;
        }
        Ok(first)
    }

    async fn try_to_erase(&self, storage: &Storage) -> Result<bool> {
        // A receipt changes last, since only it leads to its other entries after a crash.
        let mut writes = self.undate(storage).await?;
        for (address, entry) in &self.own {
            writes.push(Write::lasting(decode::<Stored>(entry)?.place().address(), None));
            writes.push(put(address.clone(), entry.revision, &Stored::erased())?);
        }
        for (address, entry) in &self.sent {
            let stored = decode::<Stored>(entry)?.without_source(entry.time);
            writes.push(put(address.clone(), entry.revision, &stored)?);
        }
        for writes in writes.chunks(WRITES_AT_ONCE) {
            if storage.commit(writes.to_vec()).await?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes the users' own receipts out of the listing by date.
    async fn undate(&self, storage: &Storage) -> Result<Vec<Write>> {
        let ids = BTreeSet::from_iter(self.own.iter().map(|(address, _)| address.key()));
        let (mut deletions, mut dated) = (Vec::new(), EntryScan::of(Reserved::LedgerDates));
        while !ids.is_empty()
            && let Some((address, entry)) = dated.next(storage).await?
        {
            if ids.contains(decode::<String>(&entry)?.as_str()) {
                deletions.push(Write::lasting(address, None));
            }
        }
        Ok(deletions)
    }
}
