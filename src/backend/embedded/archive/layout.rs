//! What a pack holds. These types, in postcard's encoding, are the file format: add enum variants
//! only at the end, and never reorder fields.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::super::disk::Series;
use super::super::format::{Magic, Salt};
use super::super::head::{EntryHead, Head, Latest, RecordHead};
use super::super::log::Location;
use super::super::logged::Expiry;
use crate::backend::history::{Expired, Form, Mark};
use crate::host::Time;
use crate::record::{Address, Lock, Pins, Revision, VersionInfo};

/// A pack's versions, and then its list of keys.
pub(super) const DATA_FILES: Series = Series("pvpack");
/// That list again, so that any damage to the other file can be tied to keys.
pub(super) const KEY_FILES: Series = Series("pvkeys");
pub(super) const MAGIC: Magic = b"PLRVPACK";
/// Both files end with the extent of their [`Contents`].
pub(super) const TRAILER_LEN: usize = 12;

pub(super) fn salt(vault: Uuid, pack: u32) -> Salt {
    Salt(crc32fast::hash(&[&vault.as_bytes()[..], &pack.to_le_bytes()].concat()))
}

/// The keys from `from` up to the next span's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Span {
    pub(super) from: Address,
    /// What the log has of these keys before this segment is in `pack`.
    pub(super) through: u32,
    pub(super) pack: Option<u32>,
}

impl Span {
    /// The first of `spans` starts at the lowest address.
    pub(super) fn index_of(spans: &[Self], address: &Address) -> usize {
        spans.partition_point(|span| span.from <= *address).saturating_sub(1)
    }
}

/// Where a block is: a length, that many bytes in LZ4, and a checksum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in super::super) struct Extent {
    pub(super) offset: u64,
    pub(super) len: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Contents {
    /// The manifest says the same. With these, salvage can do without it.
    pub(super) spans: Vec<Span>,
    pub(super) until: Option<Address>,
    /// The first key of each page. A page is a row of addresses, each with its [`Kept`] as bytes.
    pub(super) pages: Vec<(Address, Extent)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(in super::super) enum Kept {
    Record {
        revision: Revision,
        time: Time,
        lock: Option<Lock>,
        pins: Pins,
        history: Option<Box<History>>,
    },
    Entry {
        revision: Revision,
        time: Time,
        expiry: Expiry,
        /// `None` if it was found damaged on its way here.
        value: Option<EntryValue>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(in super::super) enum EntryValue {
    /// In both lists of keys.
    Small(Bytes),
    Large(Extent),
}

#[derive(Debug, Serialize, Deserialize)]
pub(in super::super) struct History {
    /// The newest version is always kept, since a delta in the log may rest on it.
    pub(in super::super) latest: VersionInfo,
    /// When the key was first written.
    pub(in super::super) since: Time,
    pub(in super::super) expired: Expired,
    /// Oldest first.
    pub(in super::super) runs: Vec<Run>,
}

/// Versions whose deltas rest only on each other.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in super::super) struct Run {
    pub(in super::super) first: Mark,
    pub(in super::super) last: Mark,
    /// `None` if they were found damaged on their way here.
    pub(super) blocks: Option<Blocks>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Blocks {
    /// A list of [`Member`]s.
    pub(super) members: Extent,
    /// Their bodies, one after the other.
    pub(super) bodies: Extent,
}

#[derive(Debug, Serialize, Deserialize)]
pub(in super::super) struct Member {
    pub(super) info: VersionInfo,
    /// When it was superseded, if the version that did so has been dropped.
    pub(super) until: Option<Time>,
    pub(super) form: Form,
    pub(super) body_len: u32,
}

impl Kept {
    /// The head from which the key's records in the log go on.
    pub(in super::super) fn head(&self) -> Head {
        match *self {
            Kept::Entry { revision, time, expiry, .. } => {
                Head::Entry(EntryHead { revision, time, expiry, location: Location::ARCHIVED })
            }
            Kept::Record { revision, time, ref lock, ref pins, ref history } => {
                let latest = (history.as_ref()).map(|history| {
                    Latest::first(history.latest.clone(), Location::ARCHIVED).into()
                });
                Head::Record(RecordHead {
                    revision,
                    time,
                    lock: lock.clone(),
                    pins: pins.clone(),
                    latest,
                })
            }
        }
    }

    pub(in super::super) fn history(&self) -> Option<&History> {
        match self {
            Kept::Record { history, .. } => history.as_deref(),
            Kept::Entry { .. } => None,
        }
    }
}
