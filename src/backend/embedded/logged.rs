//! What a log record says. These types, in postcard's encoding, are the file format: add enum
//! variants only at the end, and never reorder fields.

use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::corrupt;
use super::log::{Location, Segments};
use crate::backend::CommitId;
use crate::error::Result;
use crate::host::Time;
use crate::record::{Address, LockChange, Revision, VersionInfo};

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
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LoggedVersion {
    pub(super) info: VersionInfo,
    pub(super) form: Form,
    pub(super) previous: Option<Location>,
    /// An older version than `previous`, for searching. See `head::Latest`.
    pub(super) jump: Option<Location>,
}

/// How the body holds the value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Form {
    Tombstone,
    Plain,
    Lz4,
    /// Splices against the version at `base`, which may be any earlier one of the key.
    Delta {
        base: Location,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Expiry {
    Never,
    /// At this uptime of the directory's owner, whatever the wall clock does, or when the directory
    /// is next opened.
    Lease(Duration),
}

impl Logged {
    pub(super) fn version(&self) -> Option<&LoggedVersion> {
        match &self.change {
            Change::Record { version, .. } => version.as_deref(),
            _ => None,
        }
    }
}

/// Appends `value` to `out`.
pub(super) fn encode(value: &impl Serialize, out: &mut Vec<u8>) {
    // Our types are plain data of known lengths, and a `Vec` takes any number of bytes.
    let _ = postcard::serialize_with_flavor(value, Appending(out));
}

struct Appending<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appending<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most fields are short numbers, for which a call to memcpy costs more than the rest.
        match bytes.len() {
            ..=10 => bytes.iter().for_each(|byte| self.0.push(*byte)),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| corrupt(format_args!("a record cannot be decoded: {error}")))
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
        return Err(corrupt(format_args!("{} belongs to another key", location.start)));
    }
    Ok(logged)
}
