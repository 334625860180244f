//! What befalls the processes, and how they come back. Faults overlap.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use super::deck::Choice;
use super::{LEASE, Run};
use crate::facts::{Server, Session};
use crate::game::Id;
use crate::protocol::Settings;

pub const FAULTS: &[Choice] = &[
    (1, |run| run.kill(|_| true)),
    (2, Run::kill_a_trader),
    (2, |run| run.kill(|server| server.has_owned)),
    (2, |run| run.pause(LEASE / 50..LEASE / 2, "short pauses", |_| true)),
    (1, |run| run.pause(LEASE * 5 / 4..LEASE * 2, "long pauses", |_| true)),
    (2, Run::pause_until_displaced),
    (1, Run::shut_down),
];
/// Just before a fault, so that it meets requests at every stage.
const BURST: usize = 25;
const AFTER_BURST: Range<Duration> = Duration::ZERO..Duration::from_millis(8);
const TRADES_BEFORE_A_KILL: usize = 8;
const STEPS_TO_FIND_A_HOLDER: usize = 200;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const DOWNTIME: Range<Duration> = Duration::ZERO..Duration::from_millis(300);

/// A place for one process after another.
#[derive(Clone)]
pub struct Seat {
    settings: Settings,
    has_players: bool,
    server: Option<Id>,
    /// When a paused server goes on, or an empty seat is filled.
    back_at: Instant,
}

impl Seat {
    pub fn game(settings: Settings) -> Self {
        Self { settings, has_players: true, server: None, back_at: Instant::now() }
    }

    pub fn without_players(settings: Settings) -> Self {
        Self { has_players: false, ..Self::game(settings) }
    }

    pub fn game_server(&self) -> Option<Id> {
        self.server.filter(|_| self.has_players)
    }
}

impl Run {
    pub fn strike(&mut self) {
        (0..BURST).for_each(|_| self.play());
        thread::sleep(self.duration_in(AFTER_BURST));
        self.faults.draw(&mut self.rng)(self);
    }

    pub fn recover(&mut self) {
        let (now, downtime) = (Instant::now(), self.duration_in(DOWNTIME));
        for seat in &mut self.seats {
            match seat.server.map(|id| (id, &self.cluster.facts.servers[id])) {
                Some((_, Server { is_gone: true, .. })) => {
                    (seat.server, seat.back_at) = (None, now + downtime);
                }
                _ if now < seat.back_at => {}
                Some((id, Server { is_paused: true, .. })) => self.cluster.resume(id),
                Some(_) => {}
                None => seat.server = Some(self.cluster.start(seat.settings)),
            }
        }
    }

    /// Clients need an owner in order to shut down, and one that is stopping needs a successor.
    pub fn fill_seats(&mut self) {
        for seat in &mut self.seats {
            let server = seat.server.map(|id| &self.cluster.facts.servers[id]);
            if server.is_none_or(|server| server.is_gone || server.is_stopping) {
                seat.server = Some(self.cluster.start(seat.settings));
            }
        }
    }

    fn kill(&mut self, fits: fn(&Server) -> bool) -> Option<()> {
        let (_, server) = self.victim(fits)?;
        self.cluster.kill(server);
        Some(())
    }

    /// It has a row of trades to save, each of which builds on the one before.
    fn kill_a_trader(&mut self) -> Option<()> {
        let session = (0..STEPS_TO_FIND_A_HOLDER).find_map(|_| {
            self.take_step();
            let session = self.with_a_record(|_| true)?;
            self.trade_with_a_neighbour(session).map(|()| session)
        })?;
        (1..TRADES_BEFORE_A_KILL).for_each(|_| _ = self.trade_with_a_neighbour(session));
        thread::sleep(self.duration_in(AFTER_BURST));
        self.cluster.kill(self.cluster.facts.sessions[session].server);
        Some(())
    }

    fn pause(
        &mut self,
        length: Range<Duration>,
        kind: &'static str,
        fits: fn(&Server) -> bool,
    ) -> Option<()> {
        let (seat, server) = self.victim(|its| its.has_opened && !its.is_paused && fits(its))?;
        self.cluster.pause(server);
        self.seats[seat].back_at = Instant::now() + self.duration_in(length);
        self.cluster.facts.count(kind);
        Some(())
    }

    /// A player moves on from a paused server, which wakes with a trade, a save and a purchase to
    /// make.
    /// No other fault begins meanwhile, since on a slow machine few takeovers would get through.
    fn pause_until_displaced(&mut self) -> Option<()> {
        let held = (0..STEPS_TO_FIND_A_HOLDER).find_map(|_| {
            self.take_step();
            self.holder()
        })?;
        let Session { server, player, .. } = self.cluster.facts.sessions[held];
        let seat = self.seats.iter().position(|seat| seat.server == Some(server))?;
        self.cluster.pause(server);
        self.cluster.facts.count("long pauses");
        self.trade_with_a_neighbour(held);
        self.cluster.move_and_save(held);
        self.cluster.buy(server, player);

        let given_up = Instant::now() + LONGEST_PAUSE;
        self.seats[seat].back_at = given_up;
        while self.cluster.facts.last_to_load[&player] == held && Instant::now() < given_up {
            self.take_step();
            self.travel(player);
        }
        self.seats[seat].back_at = Instant::now();
        Some(())
    }

    /// A session with a lock. Not the owner's, since nobody can take a lock while that is paused.
    fn holder(&mut self) -> Option<Id> {
        let facts = &self.cluster.facts;
        let holders = facts.staying().filter(|(id, its)| {
            let Server { has_owned, is_paused, .. } = facts.servers[its.server];
            facts.last_to_load.get(&its.player) == Some(id) && !has_owned && !is_paused
        });
        self.rng.choice(Vec::from_iter(holders.map(|(id, _)| id)))
    }

    fn shut_down(&mut self) -> Option<()> {
        let (_, server) = self.victim(|server| server.has_opened)?;
        self.cluster.shut_down(server);
        Some(())
    }

    /// A seat and its server.
    fn victim(&mut self, fits: impl Fn(&Server) -> bool) -> Option<(usize, Id)> {
        let servers = &self.cluster.facts.servers;
        let seated = self.seats.iter().enumerate().filter_map(|(at, its)| Some((at, its.server?)));
        let fitting = seated.filter(|(_, id)| !servers[*id].is_gone && fits(&servers[*id]));
        self.rng.choice(Vec::from_iter(fitting))
    }

    fn duration_in(&mut self, range: Range<Duration>) -> Duration {
        range.start + (range.end - range.start).mul_f64(self.rng.f64())
    }
}
