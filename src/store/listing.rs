//! Lists stores, keys and versions.

use super::requests::{Class, Keys, Pending};
use super::{Operation, Page, Paging, Store, Vault};
use crate::backend::{HistoryRange, Order, StoreInfo};
use crate::host::Time;
use crate::record::{Address, KeyInfo};

/// Which keys to list. The default is those in the handle's scope that hold a value.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct KeyQuery {
    prefix: String,
    deleted: bool,
    all_scopes: bool,
}

impl KeyQuery {
    /// The keys that start with `prefix`.
    pub fn prefix(prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..Self::default() }
    }

    /// Removed keys too.
    pub fn with_deleted(self) -> Self {
        Self { deleted: true, ..self }
    }

    /// The keys of every scope: first `global`, then the others in order.
    pub fn in_all_scopes(self) -> Self {
        Self { all_scopes: true, ..self }
    }
}

/// One key of a listing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ListedKey {
    /// Its scope.
    pub scope: String,
    /// The key.
    pub key: String,
    /// Its newest version.
    pub info: KeyInfo,
}

/// Which versions to list. The default is all, oldest first.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct VersionQuery {
    order: Order,
    from: Option<Time>,
    until: Option<Time>,
}

impl VersionQuery {
    /// All versions, in `order`.
    pub fn new(order: Order) -> Self {
        Self { order, ..Self::default() }
    }

    /// Only those written at `time` or later.
    pub fn since(self, time: impl Into<Time>) -> Self {
        Self { from: Some(time.into()), ..self }
    }

    /// Only those written at `time` or earlier.
    pub fn until(self, time: impl Into<Time>) -> Self {
        Self { until: Some(time.into()), ..self }
    }
}

impl Vault {
    /// The stores whose names start with `prefix`, in byte order.
    pub fn list_stores(&self, prefix: &str, paging: Paging) -> Pending<Page<StoreInfo>> {
        let prefix = prefix.to_owned();
        self.client().counted_request(
            Operation::List,
            Keys::new(),
            Class::Normal,
            |turn| async move {
                let scan = paging.scan(&prefix)?;
                let stores = turn.query(|backend| backend.scan_stores(&scan)).await?;
                Ok(paging.page(stores, |store| store.name.clone()))
            },
        )
    }
}

impl Store {
    /// Keys in byte order. A listing has no key to queue on, so it shows the writes that have
    /// been acknowledged and may miss those that are still queued.
    pub fn list_keys(&self, query: KeyQuery, paging: Paging) -> Pending<Page<ListedKey>> {
        let start = if query.all_scopes {
            Address::store_prefix(self.name())
        } else {
            Address::new(self.name(), self.scope(), &query.prefix)
        };
        self.client().counted_request(
            Operation::List,
            Keys::new(),
            Class::Normal,
            move |turn| async move {
                let mut scan = paging.scan(start.as_str())?;
                let wanted = scan.limit;
                let mut found = Vec::new();
                loop {
                    let batch = turn.query(|backend| backend.scan_records(&scan)).await?;
                    let last = batch
                        .last()
                        .filter(|_| batch.len() == scan.limit)
                        .map(|(address, _)| address.as_str().to_owned());
                    let written = batch
                        .into_iter()
                        .filter_map(|(address, state)| Some((address, state.latest?.info)));
                    found.extend(written.filter(|(address, info)| {
                        (query.deleted || info.size.is_some())
                            && address.key().starts_with(&query.prefix)
                    }));
                    if last.is_none() || found.len() >= wanted {
                        break;
                    }
                    (scan.after, scan.limit) = (last, wanted.max(256));
                    // A long run of keys that do not count must not hold up other requests.
                    tokio::task::yield_now().await;
                }
                let page = paging.page(found, |(address, _)| address.as_str().to_owned());
                Ok(page.map(|(address, info)| ListedKey {
                    scope: address.scope().into(),
                    key: address.key().into(),
                    info: KeyInfo(info),
                }))
            },
        )
    }

    /// A key's versions, tombstones included. Empty if the key was never written.
    pub fn list_versions(
        &self,
        key: &str,
        query: VersionQuery,
        paging: Paging,
    ) -> Pending<Page<KeyInfo>> {
        self.counted_on_key(Operation::List, key, move |turn, address| async move {
            let (earliest, latest) = HistoryRange::ALL_TIMES.into_inner();
            let times = query.from.unwrap_or(earliest)..=query.until.unwrap_or(latest);
            let range = HistoryRange {
                times,
                order: query.order,
                after: paging.after()?,
                limit: paging.fetch_limit()?,
            };
            let versions = turn.query(|backend| backend.history(&address, &range)).await?;
            Ok(paging.page(versions, |info| info.number.to_string()).map(KeyInfo))
        })
    }
}
