//! What a careful game would build around a plain key-value store, shared by all peers.

pub mod layout;
mod lobby;
mod writer;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

pub use self::lobby::Structs;
use self::writer::Writer;
pub use self::writer::{Ack, Request};
use super::{Door, Engine, Lobby, Shape, Version, key};
use crate::measure::Ticket;
use crate::records::Player;

/// With small records the sync is most of the cost, so it pays to wait for the rest of a burst.
/// With large ones it does not.
const SMALL_RECORD_LINGER: Duration = Duration::from_micros(30);

/// The part that differs from peer to peer.
pub trait Store: Sized + Send + 'static {
    const NAME: &str;
    const IS_DURABLE: bool = true;
    type Reader: Reader;

    fn open(folder: &Path, shape: Shape) -> Result<(Self, Self::Reader)>;

    /// Stores the whole batch with one sync, and returns once it is durable.
    fn commit(&mut self, batch: &[Put]) -> Result<()>;

    /// Closes, leaving as little on disk as an orderly shutdown can.
    fn close(self) -> Result<()> {
        Ok(())
    }
}

/// Reads on the game's thread, beside the writer.
pub trait Reader {
    /// Calls `take` with the number of a version and its value, which need not be copied for that.
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>>;
}

/// A new version of a key.
pub struct Put {
    pub key: String,
    pub version: u64,
    pub value: Bytes,
}

/// A [`Store`] behind a writer thread that batches concurrent saves.
pub struct Peer<S: Store> {
    writer: Writer<S>,
    reader: S::Reader,
    /// Kept in memory, so that numbering a version costs no read.
    latest: RefCell<HashMap<String, u64>>,
}

impl<S: Store> Peer<S> {
    fn put(&self, key: &str, value: Bytes) -> Result<Ack> {
        let mut latest = self.latest.borrow_mut();
        let version = match latest.get_mut(key) {
            Some(version) => version,
            None => {
                let stored = self.reader.read(key, Version::Latest, |number, _| number)?;
                latest.entry(key.into()).or_insert(stored.unwrap_or(0))
            }
        };
        *version += 1;
        Ok(self.writer.save(Put { key: key.into(), version: *version, value }))
    }

    fn decode<P: Player>(&self, key: &str, version: Version) -> Result<(P, usize)> {
        let decode =
            |_, value: &[u8]| rmp_serde::from_slice(value).map(|state| (state, value.len()));
        Ok(self.reader.read(key, version, decode)?.context("the record is missing")??)
    }
}

impl<S: Store> Engine for Peer<S> {
    const NAME: &str = S::NAME;
    const IS_PEER: bool = S::IS_DURABLE;
    type Input = Bytes;
    type Ticket = Result<Ack>;

    fn open(folder: &Path, shape: Shape) -> Result<Self> {
        let lingers = shape.is_small() && shape.in_flight > 1;
        let (store, reader) = S::open(folder, shape)?;
        let writer =
            Writer::start(store, if lingers { SMALL_RECORD_LINGER } else { Duration::ZERO });
        Ok(Self { writer, reader, latest: RefCell::default() })
    }

    fn input(encoded: Bytes) -> Result<Bytes> {
        Ok(encoded)
    }

    fn save(&self, key: &str, input: Bytes) -> Result<Ack> {
        self.put(key, input)
    }

    fn read(&self, key: &str, version: Version) -> Result<Option<Bytes>> {
        self.reader.read(key, version, |_, value| Bytes::copy_from_slice(value))
    }

    fn get<P: Player>(&self, key: &str, version: Version) -> impl Ticket + use<S, P> {
        self.decode::<P>(key, version).map(|state| drop(black_box(state)))
    }

    fn join<P: Player>(&self, players: &[P]) -> Result<impl Lobby<P>> {
        Structs::new(self, players)
    }

    fn updates<P: Player>(&self, players: usize) -> Result<impl Lobby<P>> {
        Ok(Updates {
            peer: self,
            keys: (0..players).map(key).collect(),
            unsynced: vec![None; players],
        })
    }

    fn door<P: Player>(&self) -> Result<impl Door<P>> {
        Ok(self)
    }

    fn close(self) -> Result<()> {
        drop(self.reader);
        self.writer.stop()?.close()
    }
}

/// Reads, changes and encodes on the game's thread while the writer syncs, so that both cores work. An
/// update builds on the one before it without waiting for that one's sync.
struct Updates<'a, S: Store> {
    peer: &'a Peer<S>,
    keys: Vec<String>,
    /// Each player's last value, with its place in the writer's queue.
    unsynced: Vec<Option<(u64, Bytes)>>,
}

impl<S: Store, P: Player> Lobby<P> for Updates<'_, S> {
    type Ticket = Ack;

    fn play(&mut self, player: usize, changes: &[P::Change; 3]) -> Result<Ack> {
        let (key, writer) = (&self.keys[player], &self.peer.writer);
        let (mut state, bytes): (P, _) = match self.unsynced[player].take() {
            Some((place, value)) if !writer.has_stored(place) => {
                (rmp_serde::from_slice(&value)?, value.len())
            }
            _ => self.peer.decode(key, Version::Latest)?,
        };
        state.take_turn(changes);
        let value = state.encode(bytes)?;
        let ack = self.peer.put(key, value.clone())?;
        self.unsynced[player] = Some((writer.queued(), value));
        Ok(ack)
    }
}

/// A lock is a small record of its own, which is empty while it is free.
impl<S: Store, P: Player> Door<P> for &Peer<S> {
    type Entering = (Ack, P, String);
    type Leaving = Ack;

    fn enter(&self, player: usize) -> Result<Self::Entering> {
        let (key, lock) = (key(player), format!("Lock_{player}"));
        let is_held = self.reader.read(&lock, Version::Latest, |_, holder| !holder.is_empty())?;
        ensure!(is_held != Some(true), "{key} is locked");
        Ok((
            self.put(&lock, Bytes::from_static(b"this server"))?,
            self.decode(&key, Version::Latest)?.0,
            lock,
        ))
    }

    fn look_and_leave(
        &self,
        (locked, state, lock): Self::Entering,
        field: &P::Change,
    ) -> Result<Ack> {
        locked.wait()?;
        black_box((state, field));
        self.put(&lock, Bytes::new())
    }
}
