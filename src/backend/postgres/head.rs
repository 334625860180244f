//! What is stored of one key apart from its versions. `Head`, in postcard's encoding, is part of
//! the format: add enum variants only at the end, and never reorder fields.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::rows::{HeadRow, address_of, seal, unseal};
use crate::backend::history::{Chain, Expired};
use crate::backend::{PlainEntry, RecordState, Version, corrupt};
use crate::error::Result;
use crate::host::Time;
use crate::record::{Address, Lock, Pins, Revision, VersionInfo};
use crate::value::Document;

/// A key's row. The default stands for a key that holds nothing.
#[derive(Clone, Default)]
pub(super) struct Key {
    pub(super) stamp: i64,
    pub(super) tended: i64,
    pub(super) head: Option<Head>,
    pub(super) expired: Expired,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Head {
    Record(Box<RecordHead>),
    Entry { revision: Revision, time: Time, lapses: Option<Time>, value: Bytes },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RecordHead {
    pub(super) revision: Revision,
    pub(super) time: Time,
    pub(super) lock: Option<Lock>,
    pub(super) pins: Pins,
    pub(super) latest: Option<Latest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Latest {
    pub(super) info: VersionInfo,
    pub(super) chain: Chain,
    /// When the key was first written.
    pub(super) since: Time,
}

impl Key {
    pub(super) fn of(row: Option<&HeadRow>) -> Result<Self> {
        let Some(row) = row else { return Ok(Self::default()) };
        let damaged =
            || corrupt(format_args!("the row of the {} is damaged", address_of(&row.address)));
        Ok(Self {
            stamp: row.stamp,
            tended: row.tended,
            head: Some(row.head.as_deref().and_then(unseal).ok_or_else(damaged)?),
            expired: row
                .expired
                .as_deref()
                .map_or(Some(Expired::default()), unseal)
                .ok_or_else(damaged)?,
        })
    }

    /// Without `expired`, which no commit writes.
    pub(super) fn to_row(&self, address: &Address) -> HeadRow {
        let lapses = match &self.head {
            Some(Head::Entry { lapses, .. }) => Some(lapses.map_or(i64::MAX, Time::unix_micros)),
            _ => None,
        };
        HeadRow {
            address: address.as_str().into(),
            stamp: self.stamp,
            tended: self.tended,
            head: self.head.as_ref().map(seal),
            expired: None,
            updated: self.latest().map(|latest| latest.info.time.unix_micros()),
            lapses,
        }
    }

    pub(super) fn record(&self) -> Option<&RecordHead> {
        match &self.head {
            Some(Head::Record(record)) => Some(record),
            _ => None,
        }
    }

    pub(super) fn latest(&self) -> Option<&Latest> {
        self.record()?.latest.as_ref()
    }

    /// `value` is that of the newest version, if it is wanted.
    pub(super) fn state(&self, value: Option<Document>) -> RecordState {
        self.record().map_or_else(RecordState::default, |record| RecordState {
            revision: record.revision,
            lock: record.lock.clone(),
            latest: self
                .latest()
                .map(|latest| Version { info: self.mark(latest.info.clone()), value }),
        })
    }

    /// `info`, saying whether it is pinned.
    pub(super) fn mark(&self, info: VersionInfo) -> VersionInfo {
        match self.record() {
            Some(record) => record.pins.mark(info),
            None => info,
        }
    }

    /// The plain entry, unless it has lapsed.
    pub(super) fn entry(&self, now: Time) -> Option<PlainEntry> {
        match self.head {
            Some(Head::Entry { revision, time, lapses, ref value })
                if lapses.is_none_or(|end| now < end) =>
            {
                Some(PlainEntry { revision, time, value: value.clone() })
            }
            _ => None,
        }
    }
}
