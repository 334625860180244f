//! The rows of `schema.sql`, and the blobs in them.

use bytes::Bytes;
use postgres_types::{FromSql, ToSql};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::backend::codec::to_bytes;
use crate::backend::corrupt;
use crate::backend::history::{Body, Form, Mark, Rebuilder, Stored};
use crate::error::{Error, Result};
use crate::host::{Random, Time};
use crate::record::{Address, VersionInfo};
use crate::value::Document;

/// An entry of PostgreSQL's indexes can take about 2,700.
const MAX_ADDRESS_BYTES: usize = 2000;

#[derive(Debug, ToSql, FromSql)]
#[postgres(name = "heads")]
pub(super) struct HeadRow {
    pub(super) address: Vec<u8>,
    pub(super) stamp: i64,
    pub(super) tended: i64,
    pub(super) head: Option<Vec<u8>>,
    pub(super) expired: Option<Vec<u8>>,
    pub(super) updated: Option<i64>,
    pub(super) lapses: Option<i64>,
}

#[derive(Debug, ToSql, FromSql)]
#[postgres(name = "versions")]
pub(super) struct VersionRow {
    pub(super) address: Vec<u8>,
    number: i64,
    time: i64,
    is_delta: bool,
    /// A [`Described`].
    info: Vec<u8>,
    pub(super) body: Vec<u8>,
}

#[derive(Debug, ToSql, FromSql)]
#[postgres(name = "store_usage")]
pub(super) struct UsageRow {
    pub(super) store: Vec<u8>,
    shard: i32,
    pub(super) keys: i64,
    pub(super) deleted_keys: i64,
    pub(super) bytes: i64,
    pub(super) created: i64,
    pub(super) updated: i64,
}

/// All of a version but its body. In postcard's encoding, this is part of the format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Described {
    pub(super) info: VersionInfo,
    /// As in [`Stored`].
    pub(super) until: Option<Time>,
    pub(super) form: Form,
    body_checksum: u32,
}

/// postcard and a CRC-32, as PostgreSQL's own checksums may be off.
pub(super) fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut out = to_bytes(value);
    out.extend(crc32fast::hash(&out).to_le_bytes());
    out
}

pub(super) fn unseal<T: DeserializeOwned>(sealed: &[u8]) -> Option<T> {
    let (content, checksum) = sealed.split_last_chunk()?;
    (crc32fast::hash(content).to_le_bytes() == *checksum)
        .then(|| postcard::from_bytes(content).ok())?
}

/// A stamp or a revision. A counter would give the same one twice once a failover has lost commits.
pub(super) fn new_token(random: &Random) -> i64 {
    ((i64::from(random.number()) << 31) ^ i64::from(random.number())).max(1)
}

/// A version's number as a bound in a query.
pub(super) fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn check_fits_an_index(address: &Address) -> Result<()> {
    if address.as_str().len() <= MAX_ADDRESS_BYTES {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "in PostgreSQL, a store's name, a scope and a key take at most {MAX_ADDRESS_BYTES} bytes together"
    )))
}

pub(super) fn address_of(column: &[u8]) -> Address {
    Address::from_text(&String::from_utf8_lossy(column))
}

impl Described {
    pub(super) fn new(info: VersionInfo, until: Option<Time>, form: Form, body: &[u8]) -> Self {
        Self { info, until, form, body_checksum: crc32fast::hash(body) }
    }

    pub(super) fn row(&self, address: &Address, body: Bytes) -> VersionRow {
        VersionRow {
            address: address.as_str().into(),
            number: bigint(self.info.number),
            time: self.info.time.unix_micros(),
            is_delta: matches!(self.form, Form::Delta),
            info: seal(self),
            body: body.into(),
        }
    }
}

impl VersionRow {
    fn mark(&self) -> Mark {
        Mark { number: self.number.unsigned_abs(), time: Time::from_unix_micros(self.time) }
    }

    pub(super) fn described(&self) -> Option<Described> {
        unseal(&self.info)
            .filter(|described: &Described| described.info.number == self.mark().number)
    }

    /// Whatever fails its checksum is lost.
    pub(super) fn into_stored(self) -> Stored {
        let Some(Described { info, until, form, body_checksum }) = self.described() else {
            return Stored::lost(self.mark(), self.mark());
        };
        let body = match crc32fast::hash(&self.body) == body_checksum {
            true => Body::unpack(form, self.body.into(), &info),
            false => Body::Lost,
        };
        Stored { until, ..Stored::new(info, body) }
    }
}

/// The number that must follow `version`, unless retention has dropped that one.
pub(super) fn due_after(version: &Stored) -> Option<u64> {
    (version.until.is_none() && version.lost_through.is_none()).then(|| version.info.number + 1)
}

/// The value of version `number`, with which `chain` must end. `None` for a tombstone.
pub(super) fn value_of(chain: Vec<VersionRow>, number: u64) -> Result<Option<Document>> {
    let (mut values, mut due, mut last) = (Rebuilder::default(), None, None);
    for version in chain.into_iter().map(VersionRow::into_stored) {
        if due.is_some_and(|due| due != version.info.number) {
            values.advance(Body::Lost);
        }
        due = due_after(&version);
        last = Some((version.info.number, matches!(version.body, Body::Tombstone)));
        values.advance(version.body);
    }
    match (last, values.value()) {
        (Some((last, true)), _) if last == number => Ok(None),
        (Some((last, _)), Some(value)) if last == number => Ok(Some(Document::trusted(value))),
        _ => Err(corrupt(format_args!("the value of version {number} is damaged"))),
    }
}

impl UsageRow {
    /// What it takes from a store's totals that a key whose newest version is `last` is purged.
    pub(super) fn removal(address: &Address, last: &VersionInfo) -> Self {
        let row = Self::change(address, None, last, last.time);
        Self { keys: -row.keys, deleted_keys: -row.deleted_keys, bytes: -row.bytes, ..row }
    }

    /// What it adds to a store's totals that `new` replaces `old`, in a key first written at `since`.
    pub(super) fn change(
        address: &Address,
        old: Option<&VersionInfo>,
        new: &VersionInfo,
        since: Time,
    ) -> Self {
        let difference = |measure: fn(Option<u32>) -> i64| {
            measure(new.size) - old.map_or(0, |old| measure(old.size))
        };
        Self {
            store: address.store().into(),
            shard: 0,
            keys: difference(|size| size.is_some().into()),
            deleted_keys: difference(|size| size.is_none().into()),
            bytes: difference(|size| size.unwrap_or(0).into()),
            created: since.unix_micros(),
            updated: new.time.unix_micros(),
        }
    }
}
