//! Lists what the vault has of some users.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::StoreKind;
use super::reach::Reach;
use crate::admin::{KeyName, Records};
use crate::backend::{Direction, Fetch, RecordState, STEP, Span};
use crate::error::Result;
use crate::players::Player;
use crate::players::receipts::erase::Mentions;
use crate::record::{Address, Patterns, Selection, UserId};
use crate::store::requests::{Storage, Walk};

/// What a vault has of the users of an [`Erasure`](super::Erasure).
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// Their own keys, removed ones too.
    pub keys: Vec<FoundKey>,
    /// How many of those are locked, as by a live session.
    pub locked: u64,
    /// Their purchases, gifts and refunds.
    pub receipts: u64,
    /// Other players' gifts that have one of them as their source.
    pub gifts_sent: u64,
    /// Other records that list one of them among their user ids. An erasure leaves these alone.
    pub shared: Vec<FoundKey>,
    /// Records named `User_<id>` or `User_<id>/…` that no template covers. They stay too.
    pub lookalikes: Vec<FoundKey>,
    /// The users who have no key at all, as with a mistyped id.
    pub unknown: Vec<UserId>,
}

/// A key in a store of any kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FoundKey {
    /// The kind of its store.
    pub kind: StoreKind,
    /// Its store, scope and key.
    #[serde(flatten)]
    pub name: KeyName,
}

/// The records of a [`Footprint`].
#[derive(Default)]
pub(super) struct Sorted {
    own: Vec<Address>,
    pub(super) locked: Vec<Address>,
    shared: Vec<Address>,
    lookalikes: Vec<Address>,
}

impl Sorted {
    /// It goes through every record's head, since nothing lists them by user id.
    pub(super) fn of(records: &Records, reach: &Reach) -> Result<Self> {
        let mut found = Self::default();
        for listed in records.states() {
            let (address, state) = listed?;
            if reach.all.select(&address) {
                found.locked.extend(state.lock.map(|_| address.clone()));
                found.own.push(address);
            } else if lists_one_of(&state, reach) {
                found.shared.push(address);
            } else if is_named_after_one_of(&address, reach) {
                found.lookalikes.push(address);
            }
        }
        Ok(found)
    }

    /// Leaves out the shared records that list the users no longer.
    pub(super) async fn look_again(&mut self, storage: &Storage, reach: &Reach) -> Result<()> {
        for address in std::mem::take(&mut self.shared) {
            if lists_one_of(&storage.read(&address, Fetch::InfoOnly).await?, reach) {
                self.shared.push(address);
            }
        }
        Ok(())
    }
}

fn is_named_after_one_of(address: &Address, reach: &Reach) -> bool {
    let first_part = address.key().split('/').next().and_then(Player::owner_of);
    first_part.is_some_and(|player| reach.users.contains(player.id()))
}

fn lists_one_of(state: &RecordState, reach: &Reach) -> bool {
    state.info().is_some_and(|info| info.user_ids.iter().any(|id| reach.users.contains(id)))
}

/// The addresses of the live entries that start with `prefix` and are `wanted`.
pub(super) async fn entries_under(
    storage: &Storage,
    prefix: &Address,
    wanted: impl Fn(&Address) -> bool,
) -> Result<Vec<Address>> {
    let mut walk = Walk::through(Span::of_prefix(prefix.as_str(), Direction::Forwards, STEP));
    let mut all = Vec::new();
    while let Some(found) = walk.next(storage).await? {
        all.extend(found.into_iter().filter(&wanted));
    }
    Ok(all)
}

impl Footprint {
    pub(super) async fn of(
        storage: &Storage,
        reach: &Reach,
        records: Sorted,
        ledger: &Mentions,
    ) -> Result<Self> {
        // Templates may overlap.
        let mut entries = BTreeSet::new();
        for selection in &reach.entries {
            match selection {
                Selection::Key(key) => {
                    entries.extend(storage.read_entry(key).await?.map(|_| key.clone()))
                }
                Selection::Prefix(all) => {
                    entries.extend(entries_under(storage, all, |_| true).await?)
                }
            }
        }
        let has_none = |patterns: &Patterns| {
            !records.own.iter().chain(&entries).any(|key| patterns.select(key))
        };
        let unknown =
            reach.users.iter().zip(&reach.of_each).filter(|(_, patterns)| has_none(patterns));
        Ok(Self {
            unknown: unknown.map(|(user, _)| user.clone()).collect(),
            lookalikes: records.lookalikes.into_iter().map(FoundKey::at).collect(),
            keys: records.own.into_iter().chain(entries).map(FoundKey::at).collect(),
            locked: records.locked.len() as u64,
            receipts: ledger.own(),
            gifts_sent: ledger.sent(),
            shared: records.shared.into_iter().map(FoundKey::at).collect(),
        })
    }

    /// Whether there is nothing to erase. Shared records do not count.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.receipts == 0 && self.gifts_sent == 0
    }
}

impl FoundKey {
    fn at(address: Address) -> Self {
        let is_home = |kind: &StoreKind| kind.home().is_some_and(|home| address.is_in(home));
        match [StoreKind::Ordered, StoreKind::Temporary].into_iter().find(is_home) {
            Some(kind) => Self { kind, name: KeyName::of(&Address::from_text(address.key())) },
            None => Self { kind: StoreKind::Data, name: KeyName::of(&address) },
        }
    }
}

impl fmt::Display for FoundKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.adjective(), self.name)
    }
}
