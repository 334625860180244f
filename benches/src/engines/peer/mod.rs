//! What a careful game would build around a plain key-value store, shared by all peers.

mod lobby;
mod writer;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;

pub use self::lobby::Structs;
use self::writer::Writer;
pub use self::writer::{Ack, Request};
use super::{Engine, Lobby, Version};
use crate::records::Player;

/// With small records the sync is most of the cost, so it pays to wait for the rest of a burst.
/// With large ones it does not.
const SMALL_RECORD_LINGER: Duration = Duration::from_micros(30);

/// Whether to use the settings that were best at 4 KB, rather than those for 64 KB.
pub fn is_small(record_bytes: usize) -> bool {
    record_bytes < 16 << 10
}

/// The part that differs from peer to peer.
pub trait Store: Sized + Send + 'static {
    const NAME: &str;

    fn open(folder: &Path, record_bytes: usize) -> Result<Self>;

    /// Stores the whole batch with one sync, and returns once it is durable.
    fn commit(&mut self, batch: &[Put]) -> Result<()>;

    /// The number of a version, and its value.
    fn read(&self, key: &str, version: Version) -> Result<Option<(u64, Bytes)>>;

    /// Closes, leaving as little on disk as an orderly shutdown can.
    fn close(self) -> Result<()>;
}

/// A new version of a key.
pub struct Put {
    pub key: String,
    pub version: u64,
    pub value: Bytes,
}

/// A [`Store`] behind a writer thread that batches concurrent saves.
pub struct Peer<S> {
    writer: Writer<S>,
}

impl<S: Store> Engine for Peer<S> {
    const NAME: &str = S::NAME;

    type Input = Bytes;
    type Ticket = Ack;

    fn open(folder: &Path, record_bytes: usize) -> Result<Self> {
        let linger = if is_small(record_bytes) { SMALL_RECORD_LINGER } else { Duration::ZERO };
        let writer = Writer::start(S::open(folder, record_bytes)?, linger);
        Ok(Self { writer })
    }

    fn input(encoded: Bytes) -> Result<Bytes> {
        Ok(encoded)
    }

    fn save(&self, key: &str, input: Bytes) -> Ack {
        self.writer.save(key, input)
    }

    fn read(&self, key: &str, version: Version) -> Result<Option<Bytes>> {
        let found = self.writer.store()?.read(key, version)?;
        Ok(found.map(|(_, value)| value))
    }

    fn join<P: Player>(&self, players: &[P]) -> Result<impl Lobby<P>> {
        Structs::new(self, players)
    }

    fn close(self) -> Result<()> {
        self.writer.stop()?.close()
    }
}
