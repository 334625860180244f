//! What reads ask for and return.

use std::ops::RangeInclusive;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::host::Time;
use crate::record::{Lock, Reserved, Revision, VersionInfo};
use crate::value::Document;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fetch {
    InfoOnly,
    WithValue,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Version {
    #[serde(with = "super::codec::with_pin")]
    pub(crate) info: VersionInfo,
    /// `None` for a tombstone, or if it was not fetched.
    #[serde(with = "super::codec::stored_document")]
    pub(crate) value: Option<Document>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RecordState {
    pub(crate) revision: Revision,
    /// It may have lapsed.
    pub(crate) lock: Option<Lock>,
    pub(crate) latest: Option<Version>,
}

impl RecordState {
    pub(crate) fn has_value(&self) -> bool {
        self.info().is_some_and(|info| info.size.is_some())
    }

    /// That of the newest version.
    pub(crate) fn info(&self) -> Option<&VersionInfo> {
        self.latest.as_ref().map(|latest| &latest.info)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PlainEntry {
    pub(crate) revision: Revision,
    pub(crate) time: Time,
    pub(crate) value: Bytes,
}

/// Up to `limit` names that start with `prefix` and sort above `after`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scan {
    pub(crate) prefix: String,
    pub(crate) after: Option<String>,
    pub(crate) limit: usize,
}

impl Scan {
    pub(crate) fn of_prefix(prefix: &str, limit: usize) -> Self {
        Self { prefix: prefix.to_owned(), after: None, limit }
    }

    /// The entries in the global scope of `store`.
    pub(crate) fn of(store: Reserved, limit: usize) -> Self {
        Self::of_prefix(store.address("").as_str(), limit)
    }
}

/// The direction in which versions are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// From the first version on.
    #[default]
    OldestFirst,
    /// From the current version back.
    NewestFirst,
}

/// Up to `limit` versions within `times` that come after version `after` in `order`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HistoryRange {
    pub(crate) times: RangeInclusive<Time>,
    pub(crate) order: Order,
    pub(crate) after: Option<u64>,
    pub(crate) limit: usize,
}

impl HistoryRange {
    pub(crate) const ALL_TIMES: RangeInclusive<Time> =
        Time::from_unix_micros(i64::MIN)..=Time::from_unix_micros(i64::MAX);

    /// Version `number`, or else the nearest before it.
    pub(crate) fn newest_up_to(number: u64) -> Self {
        Self {
            times: Self::ALL_TIMES,
            order: Order::NewestFirst,
            after: number.checked_add(1),
            limit: 1,
        }
    }

    /// The numbers that come after `after`.
    pub(crate) fn numbers(&self) -> RangeInclusive<u64> {
        match (self.after, self.order) {
            (None, _) => 1..=u64::MAX,
            (Some(after), Order::OldestFirst) => after.saturating_add(1)..=u64::MAX,
            (Some(after), Order::NewestFirst) => 1..=after.saturating_sub(1),
        }
    }
}

/// A store, with totals over all its scopes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreInfo {
    /// Its name.
    pub name: String,
    /// Keys that hold a value.
    pub keys: u64,
    /// Keys whose newest version is a tombstone.
    pub deleted_keys: u64,
    /// Encoded size of the current values, without history.
    pub bytes: u64,
    /// When it was first written.
    pub created: Time,
    /// When it was last written.
    pub updated: Time,
}
