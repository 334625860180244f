//! One adapter per store.
//!
//! Every engine keeps every version of a key, can find the latest, syncs before it acknowledges,
//! and has the same cache size.

mod fjall;
mod peer;
mod playervault;
mod sqlite;

use std::path::Path;

use anyhow::{Result, ensure};
use bytes::Bytes;

use self::peer::Peer;
use crate::measure::{Entrant, Ticket, Workload};
use crate::records::Player;

/// The engine that the others are compared with.
pub const OURS: &str = "playervault";

/// playervault's default, which every peer gets too.
const CACHE_BYTES: u64 = 256 << 20;

/// Prepares `workload` for every engine, or `only` for one.
pub fn entrants<'a>(workload: &'a impl Workload, only: Option<&str>) -> Result<Vec<Entrant<'a>>> {
    let mut entrants = vec![
        Entrant::new::<playervault::PlayerVault>(workload)?,
        Entrant::new::<Peer<sqlite::Sqlite>>(workload)?,
        Entrant::new::<Peer<fjall::Fjall<false>>>(workload)?,
        Entrant::new::<Peer<fjall::Fjall<true>>>(workload)?,
    ];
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
}

/// Players who are online, held the way a game would hold them with this engine.
pub trait Lobby<P: Player> {
    type Ticket: Ticket;

    /// Changes a player and queues a save.
    fn play(&mut self, player: usize, changes: &[P::Change]) -> Result<Self::Ticket>;

    fn leave(self) -> Result<()>;
}
