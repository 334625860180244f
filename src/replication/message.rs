//! What a feed sends: `FORMAT` as one byte, and then a [`Message`] in MessagePack, as arrays.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::order::Place;
use crate::error::{Error, ErrorKind, Result};

const FORMAT: u8 = 1;

/// Why a player's data did not load or save. The details stay on the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Trouble {
    /// Storage failed, or the record was refused.
    StoreError,
    /// The player is in another session.
    SessionLocked,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Message {
    /// Random, for each feed.
    pub(crate) feed: u64,
    /// Counts that feed's messages.
    pub(crate) number: u64,
    pub(crate) health: Health,
    pub(crate) body: Body,
}

/// The names are sent, so they are short.
#[derive(Serialize, Deserialize)]
pub(crate) enum Body {
    #[serde(rename = "s")]
    Snapshot(Place, Bytes),
    #[serde(rename = "p")]
    Patch(Vec<Step>),
    /// The session has ended, and left the feed no data.
    #[serde(rename = "n")]
    Nothing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Health {
    pub(crate) load_error: Option<Trouble>,
    pub(crate) save_error: Option<Trouble>,
    pub(crate) saved_version: u64,
    pub(crate) has_ended: bool,
}

/// A change without its old value, which the mirror has.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) path: String,
    /// `None` removes.
    pub(crate) new: Option<Bytes>,
    pub(crate) is_added: bool,
}

impl Message {
    #[cfg(feature = "server")]
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = vec![FORMAT];
        // It is plain data, and a `Vec` takes any number of bytes.
        let _ = rmp_serde::encode::write(&mut out, self);
        out
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        match bytes.split_first() {
            Some((&FORMAT, rest)) => rmp_serde::from_slice(rest).map_err(|error| {
                Error::invalid(format_args!("this is no message of a feed: {error}"))
            }),
            _ => Err(Error::new(
                ErrorKind::Incompatible,
                "this is no message of a feed, or one in a format that this client does not know",
            )),
        }
    }
}
