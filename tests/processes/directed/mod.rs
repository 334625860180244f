//! One fault at a time, on a directory.

mod all_killed;
mod client_killed;
mod client_paused;
mod handover;
mod owner_killed;

use std::time::Duration;

use playervault::ErrorKind;

use crate::cluster::Cluster;
use crate::game::Id;
use crate::protocol::Settings;

/// Longer than any test waits, so no lock comes free by lapsing.
const LONG: Duration = Duration::from_secs(600);
/// A join fails unless the player is free at the first look. That shows "at once" without a clock.
/// It does not ask the holder to let go, so only a fault frees a lock.
const ANY: Settings =
    Settings { may_own: true, lease: LONG, lock_wait: Duration::ZERO, asks_for_handover: false };
const CLIENT: Settings = Settings { may_own: false, ..ANY };

/// Steps that wait for their outcome.
impl Cluster {
    fn open(&mut self, settings: Settings) -> Id {
        let server = self.start(settings);
        self.wait_until("the vault is open", |facts| facts.servers[server].has_opened);
        server
    }

    #[track_caller]
    fn load(&mut self, server: Id, player: u64) -> Result<Id, ErrorKind> {
        let session = self.join(server, player);
        self.wait_for_load(session).map(|()| session)
    }

    #[track_caller]
    fn wait_for_load(&mut self, session: Id) -> Result<(), ErrorKind> {
        self.wait_until("a load is over", |facts| {
            facts.sessions[session].load.is_some() || facts.sessions[session].load_error.is_some()
        });
        self.facts.sessions[session].load_error.map_or(Ok(()), Err)
    }

    /// Makes a move and a purchase, and waits until all that the session has done is durable.
    #[track_caller]
    fn play(&mut self, session: Id) {
        self.move_and_save(session);
        let its = &self.facts.sessions[session];
        let (moves, receipt) = (its.moves_ordered, self.buy(its.server, its.player));
        self.wait_until("a save and a purchase are acknowledged", |facts| {
            facts.sessions[session].moves_acknowledged == moves
                && facts.receipts[receipt].is_granted
        });
    }

    #[track_caller]
    fn load_and_play(&mut self, server: Id, player: u64) -> Id {
        let session = self.load(server, player).expect("the player is free");
        self.play(session);
        session
    }

    #[track_caller]
    fn wait_for_donations(&mut self) {
        self.wait_until("every donation is acknowledged", |facts| {
            facts.donations.iter().all(|donation| donation.is_acknowledged)
        });
    }
}
