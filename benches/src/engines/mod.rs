//! One adapter per store.
//!
//! Every engine keeps every version of a key, can find the latest, syncs before it acknowledges,
//! and has the same cache size.

mod bare;
mod deployments;
mod fjall;
mod lmdb;
mod peer;
mod playervault;
mod redb;
#[cfg(feature = "rocksdb")]
mod rocksdb;
mod schema;
mod sled;
mod sqlite;
mod upsert;

use std::collections::VecDeque;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;

pub use self::deployments::{Deployment, Embedded, InPostgres, OverSocket, own};
use self::peer::Peer;
use self::playervault::PlayerVault;
use crate::measure::{Entrant, IN_FLIGHT, Ticket, Timing, Workload, bytes_on_disk, drive};
use crate::records::Player;

pub type OurEngine = PlayerVault<Embedded>;
pub type RedbEngine = Peer<redb::Redb>;

/// What the names of our own engines start with.
pub const OURS: &str = "playervault";

/// playervault's default, which every peer gets too.
const CACHE_BYTES: u64 = 256 << 20;

/// Who runs a row. The first of them is compared with the best of the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Embedded,
    /// The same, and the disk by itself.
    WithBareSync,
    /// Through the socket, beside the same without it.
    Socket,
    Postgres,
}

impl Field {
    /// Fails if this machine cannot run it now.
    pub fn check(self) -> Result<()> {
        if self == Self::Postgres { schema::server_url().map(drop) } else { Ok(()) }
    }
}

/// Prepares `workload` for every engine of `field`, or `only` for some.
pub fn entrants<'a>(
    workload: &'a impl Workload,
    field: Field,
    only: &[String],
) -> Result<Vec<Entrant<'a>>> {
    let mut entrants = match field {
        Field::Embedded | Field::WithBareSync => vec![
            Entrant::new::<PlayerVault<Embedded>>(workload)?,
            Entrant::new::<Peer<sqlite::Sqlite>>(workload)?,
            Entrant::new::<Peer<fjall::Fjall<false>>>(workload)?,
            Entrant::new::<Peer<fjall::Fjall<true>>>(workload)?,
            Entrant::new::<Peer<redb::Redb>>(workload)?,
            Entrant::new::<Peer<lmdb::Lmdb>>(workload)?,
            #[cfg(feature = "rocksdb")]
            Entrant::new::<Peer<rocksdb::RocksDb>>(workload)?,
            Entrant::new::<Peer<sled::Sled>>(workload)?,
        ],
        Field::Socket => vec![
            Entrant::new::<PlayerVault<OverSocket>>(workload)?,
            Entrant::new::<PlayerVault<Embedded>>(workload)?,
        ],
        Field::Postgres => vec![
            Entrant::new::<PlayerVault<InPostgres>>(workload)?,
            Entrant::new::<upsert::PooledUpsert>(workload)?,
        ],
    };
    if field == Field::WithBareSync {
        entrants.push(Entrant::new::<bare::Bare>(workload)?);
    }
    let names: Vec<_> = entrants.iter().map(|entrant| entrant.engine).collect();
    entrants.retain(|entrant| only.is_empty() || only.iter().any(|name| name == entrant.engine));
    ensure!(!entrants.is_empty(), "the engines are {}", names.join(", "));
    Ok(entrants)
}

/// The key of a player's record.
pub fn key(player: usize) -> String {
    format!("User_{player}")
}

/// Which version to read. They count from 1.
#[derive(Clone, Copy, Debug)]
pub enum Version {
    Latest,
    Number(u64),
}

/// What a run will do, so that each peer can use the settings that are best for it.
#[derive(Clone, Copy)]
pub struct Shape {
    pub record_bytes: usize,
    pub in_flight: usize,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Writes,
    Reads,
    OldReads,
}

impl Shape {
    /// Whether to use the settings that were best at 4 KB, rather than those for 64 KB.
    pub fn is_small(self) -> bool {
        self.record_bytes < 16 << 10
    }
}

/// A store of versioned records. One that is in only some rows leaves out what the others need.
pub trait Engine: Sized + 'static {
    const NAME: &str;
    /// Whether the first engine of a row is compared with it.
    const IS_PEER: bool = true;
    const CAN_READ: bool = true;

    /// An encoded record in the form that the engine takes. Cloning it does not copy the bytes.
    type Input: Clone;
    type Ticket: Ticket;

    /// Opens or creates a store.
    fn open(folder: &Path, shape: Shape) -> Result<Self>;

    fn input(encoded: Bytes) -> Result<Self::Input>;

    /// Queues the next version of `key`.
    fn save(&self, key: &str, input: Self::Input) -> Self::Ticket;

    fn read(&self, key: &str, version: Version) -> Result<Option<Bytes>>;

    /// Reads a version that exists, and decodes it.
    fn get<P: Player>(&self, _key: &str, _version: Version) -> impl Ticket + use<Self, P> {
        Err::<(), _>(anyhow!("it has no typed get"))
    }

    /// Brings players online. Each is already stored under the [`key`] of its position.
    fn join<P: Player>(&self, _players: &[P]) -> Result<impl Lobby<P>> {
        Err::<Absent, _>(anyhow!("it has no live players"))
    }

    /// Plays by reading a stored player, changing it and writing it back, atomically.
    fn updates<P: Player>(&self, _players: usize) -> Result<impl Lobby<P>> {
        Err::<Absent, _>(anyhow!("it has no updates"))
    }

    fn door<P: Player>(&self) -> Result<impl Door<P>> {
        Err::<Absent, _>(anyhow!("it has no locks"))
    }

    fn close(self) -> Result<()>;

    /// The room that the closed store takes.
    fn stored_bytes(folder: &Path) -> Result<u64> {
        bytes_on_disk(folder)
    }

    /// Removes what a run has stored outside its folder.
    fn discard(_folder: &Path) -> Result<()> {
        Ok(())
    }
}

/// Players who are online, held the way a game would hold them with this engine.
pub trait Lobby<P: Player>: Sized {
    type Ticket: Ticket;

    /// Changes a player and queues a save.
    fn play(&mut self, player: usize, changes: &[P::Change; 3]) -> Result<Self::Ticket>;

    fn leave(self) -> Result<()> {
        Ok(())
    }
}

/// Lets players in and out, each under a durable lock.
pub trait Door<P: Player> {
    type Entering;
    type Leaving: Ticket;

    /// Starts to lock and load.
    fn enter(&self, player: usize) -> Result<Self::Entering>;

    /// Waits for that, reads the field that `field` names, and starts to unlock.
    fn look_and_leave(&self, entering: Self::Entering, field: &P::Change) -> Result<Self::Leaving>;

    /// Half of those in flight are entering, and half are leaving.
    fn pass<'a>(
        &self,
        players: &[usize],
        field: impl Fn(usize) -> &'a P::Change,
    ) -> Result<Timing> {
        let (mut waiting, mut entering) = (players.iter(), VecDeque::new());
        drive(IN_FLIGHT / 2, players.iter(), |player| {
            for next in waiting.by_ref().take(IN_FLIGHT / 2 - entering.len()) {
                entering.push_back(self.enter(*next)?);
            }
            self.look_and_leave(entering.pop_front().context("nobody is entering")?, field(*player))
        })
    }
}

enum Absent {}

impl<P: Player> Lobby<P> for Absent {
    type Ticket = ();

    fn play(&mut self, _: usize, _: &[P::Change; 3]) -> Result<()> {
        match *self {}
    }
}

impl<P: Player> Door<P> for Absent {
    type Entering = ();
    type Leaving = ();

    fn enter(&self, _: usize) -> Result<()> {
        match *self {}
    }

    fn look_and_leave(&self, (): (), _: &P::Change) -> Result<()> {
        match *self {}
    }
}
