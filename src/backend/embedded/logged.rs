//! What a log record says. These types, in postcard's encoding, are the file format: add enum
//! variants only at the end, and never reorder fields.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::corrupt;
use super::format::decode;
use super::log::{Location, Segments};
use crate::backend::CommitId;
use crate::backend::history::Form;
use crate::error::Result;
use crate::host::Time;
use crate::record::{Address, LockChange, PinChange, Revision, VersionInfo};

/// One commit's change to one key: the meta part of a log record.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Logged {
    pub(super) address: Address,
    pub(super) commit: CommitId,
    pub(super) revision: Revision,
    pub(super) time: Time,
    pub(super) change: Change,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Change {
    Record {
        lock: LockChange,
        version: Option<Box<LoggedVersion>>,
    },
    /// The body is the entry's value.
    PutEntry {
        expiry: Expiry,
    },
    DeleteEntry,
    /// It leaves the key's revision and time alone, so that it disturbs no writer.
    Pin(PinChange),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LoggedVersion {
    pub(super) info: VersionInfo,
    pub(super) form: Form,
    /// A link may lead to a part of the log that has since moved into the archive.
    pub(super) previous: Option<Location>,
    /// An older version than `previous`, for searching. See `head::Latest`.
    pub(super) jump: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Expiry {
    Never,
    /// At this uptime of the directory's owner, whatever the wall clock does, or when the directory
    /// is next opened.
    Lease(Duration),
    /// At this time by the wall clock. Compaction then drops the entry, with no log record.
    At(Time),
}

impl Expiry {
    pub(super) fn time(self) -> Option<Time> {
        match self {
            Self::At(end) => Some(end),
            Self::Never | Self::Lease(_) => None,
        }
    }

    /// Whether a compaction at `now` drops the entry.
    pub(super) fn is_over_at(self, now: Time) -> bool {
        self.time().is_some_and(|end| end <= now)
    }
}

impl Logged {
    pub(super) fn version(&self) -> Option<&LoggedVersion> {
        match &self.change {
            Change::Record { version, .. } => version.as_deref(),
            _ => None,
        }
    }
}

/// The record of `address` at `location`, with its body.
pub(super) fn read(
    segments: &Segments,
    address: &Address,
    location: Location,
) -> Result<(Logged, Bytes)> {
    let (meta, body) = segments.read(location)?;
    Ok((decode_for(address, location, &meta)?, body))
}

/// The same without the body.
pub(super) fn read_meta(
    segments: &Segments,
    address: &Address,
    location: Location,
) -> Result<Logged> {
    decode_for(address, location, &segments.read_meta(location)?)
}

fn decode_for(address: &Address, location: Location, meta: &[u8]) -> Result<Logged> {
    let logged: Logged = decode(meta)?;
    if logged.address != *address {
        return Err(corrupt(format_args!(
            "{} is damaged: it belongs to another key",
            location.start
        )));
    }
    Ok(logged)
}
