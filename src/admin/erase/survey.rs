//! Lists what the vault has of some users.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Serialize, Serializer};
use tokio::task::yield_now;

use super::StoreKind;
use super::reach::Reach;
use crate::backend::{Direction, Fetch, RecordState, STEP, Scan, Span, Step};
use crate::error::Result;
use crate::players::receipts::erase::Mentions;
use crate::record::{Address, Selection};
use crate::store::requests::Storage;

/// Records sort after the reserved stores, whose names start with the byte 1.
const AFTER_ENTRIES: &str = "\u{2}";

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
}

/// A key in a store of any kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FoundKey(Address);

/// The records of a [`Footprint`].
#[derive(Default)]
pub(super) struct Records {
    own: Vec<Address>,
    pub(super) locked: Vec<Address>,
    shared: Vec<Address>,
}

impl Records {
    /// It goes through every record's head, since nothing lists them by user id.
    pub(super) async fn of(storage: &Storage, reach: &Reach) -> Result<Self> {
        let mut scan =
            Scan { prefix: String::new(), after: Some(AFTER_ENTRIES.into()), limit: STEP };
        let mut found = Self::default();
        loop {
            let page = storage.query(|backend| backend.scan_records(&scan)).await?;
            let Some((last, _)) = page.last() else { return Ok(found) };
            scan.after = Some(last.as_str().into());
            for (address, state) in page {
                if reach.all.select(&address) {
                    found.locked.extend(state.lock.map(|_| address.clone()));
                    found.own.push(address);
                } else if lists_one_of(&state, reach) {
                    found.shared.push(address);
                }
            }
            yield_now().await;
        }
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

fn lists_one_of(state: &RecordState, reach: &Reach) -> bool {
    state.info().is_some_and(|info| info.user_ids.iter().any(|id| reach.users.contains(id)))
}

/// The addresses of the live entries that start with `prefix` and are `wanted`.
pub(super) async fn entries_under(
    storage: &Storage,
    prefix: &Address,
    wanted: impl Fn(&Address) -> bool,
) -> Result<Vec<Address>> {
    let (mut span, mut all) =
        (Span::of_prefix(prefix.as_str(), Direction::Forwards, STEP), Vec::new());
    loop {
        let Step { found, stopped_at } =
            storage.query(|backend| backend.list_entries(&span)).await?;
        all.extend(found.into_iter().filter(&wanted));
        let Some(last) = stopped_at else { return Ok(all) };
        span.skip_through(&last);
        yield_now().await;
    }
}

impl Footprint {
    pub(super) async fn of(storage: &Storage, reach: &Reach) -> Result<Self> {
        let records = Records::of(storage, reach).await?;
        Self::with(storage, reach, records, &Mentions::of(storage, &reach.users).await?).await
    }

    pub(super) async fn with(
        storage: &Storage,
        reach: &Reach,
        records: Records,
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
        Ok(Self {
            keys: records.own.into_iter().chain(entries).map(FoundKey).collect(),
            locked: records.locked.len() as u64,
            receipts: ledger.own(),
            gifts_sent: ledger.sent(),
            shared: records.shared.into_iter().map(FoundKey).collect(),
        })
    }

    /// Whether there is nothing to erase. Shared records do not count.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.receipts == 0 && self.gifts_sent == 0
    }
}

impl FoundKey {
    /// The kind of its store.
    pub fn kind(&self) -> StoreKind {
        let is_home = |kind: &StoreKind| kind.home().is_some_and(|home| self.0.is_in(home));
        [StoreKind::Ordered, StoreKind::Temporary].into_iter().find(is_home).unwrap_or_default()
    }

    /// Its store, scope and key.
    pub fn names(&self) -> (String, String, String) {
        let named = match self.kind() {
            StoreKind::Data => self.0.clone(),
            _ => Address::from_text(self.0.key()),
        };
        (named.store().into(), named.scope().into(), named.key().into())
    }
}

impl fmt::Display for FoundKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// As an object with `kind`, `store`, `scope` and `key`.
impl Serialize for FoundKey {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Named {
            kind: StoreKind,
            store: String,
            scope: String,
            key: String,
        }
        let (store, scope, key) = self.names();
        Named { kind: self.kind(), store, scope, key }.serialize(out)
    }
}
