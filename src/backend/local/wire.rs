//! What goes over the socket: frames of a big-endian 32-bit length and postcard.
//!
//! The client starts with a [`Hello`], which the owner answers with a `Result<()>`. Then each
//! request is a number and a [`Request`], and its reply that number and a `Result`. Replies come in
//! any order.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use bytes::{Buf, BufMut, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::codec::{Decoder, Encoder, Framed};
use uuid::Uuid;

use crate::backend::codec::with_pin;
use crate::backend::{Commit, Content, Fetch, HistoryRange, Mutation, Scan, Span, Watched, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, At, Patterns, VersionInfo};
use crate::value::Limits;

/// Both sides must have the same. Raise it whenever a type that crosses the socket changes.
const PROTOCOL: u32 = 1;
const MAGIC: [u8; 8] = *b"PLRVSOCK";
/// So that rubbish is refused after four bytes.
const MAX_HELLO_BYTES: usize = 4 << 10;
/// Room for the largest commit that the engine takes.
pub(super) const MAX_FRAME_BYTES: usize = (1 << 30) + (1 << 20);
/// More than the largest page.
const MAX_ITEMS: usize = 1 << 14;

pub(super) type Frames<S> = Framed<S, Codec>;

/// It takes memory as a frame's bytes arrive. tokio-util's own would at once set aside all that a
/// length claims.
pub(super) struct Codec {
    pub(super) max_frame_bytes: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Hello {
    /// These two come first in every protocol.
    magic: [u8; 8],
    protocol: u32,
    pub(super) client: Uuid,
    /// Rises with each of the client's connections.
    pub(super) attempt: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request<'a> {
    Ping,
    Read(Cow<'a, Address>, Fetch),
    ReadVersion(Cow<'a, Address>, At),
    History(Cow<'a, Address>, Cow<'a, HistoryRange>),
    ScanRecords(Cow<'a, Scan>),
    ScanStores(Cow<'a, Scan>),
    ReadEntry(Cow<'a, Address>),
    ScanEntries(Cow<'a, Scan>),
    ListEntries(Cow<'a, Span>),
    CountEntries(Cow<'a, Span>),
    Commit(Cow<'a, Commit>),
    /// Its reply says whether it has happened.
    Watch(Cow<'a, Watched>),
    Compact,
    Verify,
    Backup(Cow<'a, Path>),
    Salvage(Cow<'a, Path>),
    /// Replaces the connection's dump.
    StartDump,
    NextOfDump,
    Purge(Cow<'a, Patterns>),
    FindRemnants(Cow<'a, Patterns>),
}

/// A listed version.
#[derive(Serialize, Deserialize)]
pub(super) struct Listed(#[serde(with = "with_pin")] pub(super) VersionInfo);

/// For a connection that has yet to say hello.
pub(super) fn frames<S>(stream: S) -> Frames<S> {
    Framed::with_capacity(stream, Codec { max_frame_bytes: MAX_HELLO_BYTES }, 64 << 10)
}

pub(super) fn put_frame(body: &[u8], out: &mut impl BufMut) {
    out.put_u32(body.len() as u32);
    out.put_slice(body);
}

impl Encoder<Vec<u8>> for Codec {
    type Error = io::Error;

    fn encode(&mut self, body: Vec<u8>, out: &mut BytesMut) -> io::Result<()> {
        put_frame(&body, out);
        Ok(())
    }
}

impl Decoder for Codec {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let Some((len, body)) = input.split_first_chunk() else { return Ok(None) };
        let len = u32::from_be_bytes(*len) as usize;
        if len > self.max_frame_bytes {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok((len <= body.len()).then(|| {
            input.advance(size_of::<u32>());
            input.split_to(len)
        }))
    }
}

pub(super) fn decode<T: DeserializeOwned>(frame: &[u8]) -> io::Result<T> {
    postcard::from_bytes(frame).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

impl Hello {
    pub(super) fn new(client: Uuid, attempt: u64) -> Self {
        Self { magic: MAGIC, protocol: PROTOCOL, client, attempt }
    }

    /// The inner error is for a client that speaks another protocol.
    pub(super) fn read(frame: &[u8]) -> io::Result<Result<Self>> {
        match decode(frame)? {
            (MAGIC, PROTOCOL) => decode(frame).map(Ok),
            (MAGIC, other) => Ok(Err(Error::new(
                ErrorKind::Incompatible,
                format_args!(
                    "the directory's owner speaks protocol {PROTOCOL} and this program {other}; \
                     build both with the same version of playervault"
                ),
            ))),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

impl Request<'_> {
    /// Refuses what the engine trusts its callers never to ask.
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Commit(commit) => {
                let mut addresses = foldhash::HashSet::default();
                let is_repeated = |write: &'_ Write| {
                    commit.writes.len() > 1 && !addresses.insert(write.address.clone())
                };
                if commit.writes.iter().any(is_repeated) {
                    return Err(Error::invalid("a commit may write to each key only once"));
                }
                commit.writes.iter().try_for_each(check_write)
            }
            Self::History(_, range) => check_count(range.limit),
            Self::ScanRecords(scan) | Self::ScanStores(scan) | Self::ScanEntries(scan) => {
                check_count(scan.limit)
            }
            Self::ListEntries(span) | Self::CountEntries(span) => check_count(span.limit),
            _ => Ok(()),
        }
    }
}

fn check_count(limit: usize) -> Result<()> {
    let too_many = || Error::invalid(format_args!("a listing has 1 to {MAX_ITEMS} items"));
    (1..=MAX_ITEMS).contains(&limit).then_some(()).ok_or_else(too_many)
}

fn check_write(Write { address, mutation, .. }: &Write) -> Result<()> {
    let is_entry = matches!(mutation, Mutation::PutEntry { .. } | Mutation::DeleteEntry);
    if is_entry != address.reserved_store().is_some() {
        return Err(Error::invalid("plain entries and records have separate stores"));
    }
    match mutation {
        Mutation::Record { version: Some(new), .. } => match &new.content {
            Content::Splices(splices) => Limits::MAX.check_size(splices.len),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}
