//! A whole vault as one stream, in which it moves between backends.

mod census;

use std::mem;

use bytes::Bytes;
pub(super) use census::Census;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::history::{Body, Expired, Stored};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Ageing, Pins};

const CHUNK_BYTES: usize = 1 << 20;
/// What an item counts for beside its value.
const ITEM_BYTES: usize = 512;

/// All of a vault as of one moment, in order of address. Locks and leases are left out: they
/// belong to servers that use the original.
pub(crate) type Dump = BoxStream<'static, Result<Vec<Item>>>;

/// The same for code that blocks.
pub(super) type Items<'a> = &'a mut dyn Iterator<Item = Result<Item>>;

#[derive(Serialize, Deserialize)]
pub(crate) enum Item {
    /// First of all.
    Clock(Ageing),
    /// Its versions follow, oldest first, and then `RecordEnd`.
    Record {
        address: Address,
        since: Time,
        expired: Expired,
    },
    Version(Stored),
    RecordEnd {
        time: Time,
        pins: Pins,
    },
    /// `None` for a value that is lost.
    Entry {
        address: Address,
        time: Time,
        /// It may be past: the entry is told until upkeep has dropped it.
        expires: Option<Time>,
        value: Option<Bytes>,
    },
    /// A key's head is lost, and with it its pins.
    Damage(Error),
}

/// A copy that is written, but that nobody else can open yet.
pub(super) trait Unfinished {
    fn dump(&mut self) -> Result<Dump>;

    /// Makes it a vault if `outcome` is good, and else removes it.
    fn conclude(self: Box<Self>, outcome: Result<()>) -> Result<()>;
}

/// Collects items into chunks.
#[derive(Default)]
pub(super) struct Chunker {
    items: Vec<Item>,
    bytes: usize,
}

impl Chunker {
    /// Returns a chunk if that filled one.
    pub(super) fn push(&mut self, item: Item) -> Option<Vec<Item>> {
        self.bytes += ITEM_BYTES
            + match &item {
                Item::Version(Stored { body: Body::Whole(bytes), .. })
                | Item::Version(Stored { body: Body::Delta { splices: bytes, .. }, .. })
                | Item::Entry { value: Some(bytes), .. } => bytes.len(),
                _ => 0,
            };
        self.items.push(item);
        (self.bytes >= CHUNK_BYTES).then(|| mem::take(self).items)
    }

    pub(super) fn rest(self) -> Vec<Item> {
        self.items
    }
}

/// The dump of a producer that sends `chunks` and then has `outcome`. So one that stops early is
/// never taken for whole.
pub(super) fn dump_from(
    mut chunks: mpsc::Receiver<Vec<Item>>,
    outcome: impl Future<Output = Result<()>> + Send + 'static,
) -> Dump {
    let end = stream::once(async { outcome.await.map(|()| Vec::new()) });
    stream::poll_fn(move |context| chunks.poll_recv(context)).map(Ok).chain(end).boxed()
}

pub(super) fn reader_gone() -> Error {
    Error::new(ErrorKind::Unavailable, "the copy's reader stalled or went away")
}

/// Blocks for each chunk.
pub(super) fn items(mut dump: Dump) -> impl Iterator<Item = Result<Item>> {
    std::iter::from_fn(move || pollster::block_on(dump.next())).flat_map(|chunk| {
        let (items, failure) =
            chunk.map_or_else(|error| (Vec::new(), Some(error)), |ok| (ok, None));
        items.into_iter().map(Ok).chain(failure.map(Err))
    })
}
