//! One adapter per store.
//!
//! Every engine keeps every version of a key, can find the latest, syncs before it acknowledges,
//! and has the same cache size.

mod deployments;
mod fjall;
mod peer;
mod playervault;
mod schema;
mod sqlite;
mod upsert;

use std::path::Path;

use anyhow::{Result, ensure};
use bytes::Bytes;

pub use self::deployments::own;
use self::deployments::{Embedded, InPostgres, OverSocket};
use self::peer::Peer;
use self::playervault::PlayerVault;
use crate::measure::{Entrant, Ticket, Workload, bytes_on_disk};
use crate::records::Player;

/// What the names of our own engines start with.
pub const OURS: &str = "playervault";

/// playervault's default, which every peer gets too.
const CACHE_BYTES: u64 = 256 << 20;

/// Who runs a row. The first of them is compared with the best of the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Embedded,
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

/// Prepares `workload` for every engine of `field`, or `only` for one.
pub fn entrants<'a>(
    workload: &'a impl Workload,
    field: Field,
    only: Option<&str>,
) -> Result<Vec<Entrant<'a>>> {
    let mut entrants = match field {
        Field::Embedded => vec![
            Entrant::new::<PlayerVault<Embedded>>(workload)?,
            Entrant::new::<Peer<sqlite::Sqlite>>(workload)?,
            Entrant::new::<Peer<fjall::Fjall<false>>>(workload)?,
            Entrant::new::<Peer<fjall::Fjall<true>>>(workload)?,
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
    let names: Vec<_> = entrants.iter().map(|entrant| entrant.engine).collect();
    entrants.retain(|entrant| only.is_none_or(|name| name == entrant.engine));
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

/// A store of versioned records.
pub trait Engine: Sized + 'static {
    const NAME: &str;

    /// An encoded record in the form that the engine takes. Cloning it does not copy the bytes.
    type Input: Clone;
    type Ticket: Ticket;

    /// Opens or creates a store. Peers may tune themselves to the typical `record_bytes`.
    fn open(folder: &Path, record_bytes: usize) -> Result<Self>;

    fn input(encoded: Bytes) -> Result<Self::Input>;

    /// Queues the next version of `key`.
    fn save(&self, key: &str, input: Self::Input) -> Self::Ticket;

    fn read(&self, key: &str, version: Version) -> Result<Option<Bytes>>;

    /// Brings players online. Each is already stored under the [`key`] of its position.
    fn join<P: Player>(&self, players: &[P]) -> Result<impl Lobby<P>>;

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
pub trait Lobby<P: Player> {
    type Ticket: Ticket;

    /// Changes a player and queues a save.
    fn play(&mut self, player: usize, changes: &[P::Change]) -> Result<Self::Ticket>;

    fn leave(self) -> Result<()>;
}
