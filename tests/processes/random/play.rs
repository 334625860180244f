//! What players and shops do. Paused servers get orders too, and act on them as they wake.

use std::ops::Range;

use super::Run;
use super::deck::Choice;
use super::faults::Seat;
use crate::facts::Session;
use crate::game::Id;

pub const ACTIONS: &[Choice] = &[
    (3, |run| {
        let player = run.player();
        run.travel(player)
    }),
    (1, Run::take_elsewhere),
    (1, Run::leave),
    (5, |run| run.playing().map(|session| run.cluster.make_move(session))),
    (6, |run| run.playing().map(|session| run.cluster.move_and_save(session))),
    (2, Run::buy_in_game),
    (1, Run::buy_anywhere),
    (2, Run::resend_receipt),
    (1, Run::refund),
    (3, Run::trade),
    (1, Run::mail),
    (1, Run::give),
    (3, Run::donate),
];
/// Few, so that servers compete for them.
const PLAYERS_AT_ONCE: u64 = 6;
/// One player retires and a new one comes, so that records stay small however long the run.
const STEPS_PER_NEWCOMER: u64 = 300;
const RECENT_RECEIPTS: usize = 20;

impl Run {
    pub fn play(&mut self) {
        self.actions.draw(&mut self.rng)(self);
    }

    /// The player joins a server, and then leaves every other that can hear of it.
    pub fn travel(&mut self, player: u64) -> Option<()> {
        let server = self.server()?;
        let facts = &self.cluster.facts;
        let is_awake = |server: Id| !facts.servers[server].is_paused;
        let earlier = facts.staying().filter(|(_, its)| its.player == player);
        let left =
            Vec::from_iter(earlier.filter(|(_, its)| is_awake(its.server)).map(|(id, _)| id));
        // A join that waits must have the time to outlast a lease.
        let is_waiting = |id: &Id| !has_data(&facts.sessions[*id]);
        if is_awake(server) && !left.iter().any(is_waiting) {
            self.cluster.join(server, player);
            left.into_iter().for_each(|session| self.cluster.leave(session));
        }
        Some(())
    }

    /// The old session is not told to leave, so the new one has to ask for the player.
    fn take_elsewhere(&mut self) -> Option<()> {
        let (session, server) = (self.with_a_record(|_| true)?, self.server()?);
        let (facts, player) = (&self.cluster.facts, self.cluster.facts.sessions[session].player);
        let is_alone = facts.staying().filter(|(_, its)| its.player == player).count() == 1;
        (is_alone && !facts.servers[server].is_paused)
            .then(|| _ = self.cluster.join(server, player))
    }

    fn trade(&mut self) -> Option<()> {
        let session = self.with_a_record(|_| true)?;
        self.trade_with_a_neighbour(session)
    }

    pub fn trade_with_a_neighbour(&mut self, session: Id) -> Option<()> {
        let Session { server, player, .. } = self.cluster.facts.sessions[session];
        let other = self.with_a_record(|its| its.server == server && its.player != player)?;
        self.cluster.trade([session, other]);
        Some(())
    }

    fn mail(&mut self) -> Option<()> {
        let (session, to) = (self.with_a_record(|_| true)?, self.player());
        self.cluster.mail(session, to);
        Some(())
    }

    fn give(&mut self) -> Option<()> {
        let (servers, to) = ([self.server()?, self.server()?], self.player());
        self.cluster.give(servers, to);
        Some(())
    }

    fn leave(&mut self) -> Option<()> {
        let session = self.playing()?;
        let server = &self.cluster.facts.servers[self.cluster.facts.sessions[session].server];
        (!server.is_paused).then(|| self.cluster.leave(session))
    }

    fn buy_in_game(&mut self) -> Option<()> {
        let session = self.playing()?;
        let Session { server, player, .. } = self.cluster.facts.sessions[session];
        self.cluster.buy(server, player);
        Some(())
    }

    /// Two servers get the receipt at once.
    fn buy_anywhere(&mut self) -> Option<()> {
        let (first, second, player) = (self.server()?, self.server()?, self.player());
        let receipt = self.cluster.buy(first, player);
        self.cluster.send_receipt(second, receipt);
        Some(())
    }

    fn resend_receipt(&mut self) -> Option<()> {
        let receipt = self.recent_receipt()?;
        self.server().map(|server| self.cluster.send_receipt(server, receipt))
    }

    /// Two servers get it at once, and it may overtake its receipt.
    fn refund(&mut self) -> Option<()> {
        let (servers, receipt) = ([self.server()?, self.server()?], self.recent_receipt()?);
        servers.into_iter().for_each(|server| self.cluster.refund(server, receipt));
        Some(())
    }

    fn recent_receipt(&mut self) -> Option<Id> {
        let sent = self.cluster.facts.receipts.len();
        self.rng.choice(sent.saturating_sub(RECENT_RECEIPTS)..sent)
    }

    fn donate(&mut self) -> Option<()> {
        let (server, guild) = (self.server()?, self.player());
        self.cluster.donate(server, guild);
        Some(())
    }

    fn cast(&self) -> Range<u64> {
        let first = self.step / STEPS_PER_NEWCOMER;
        first..first + PLAYERS_AT_ONCE
    }

    fn player(&mut self) -> u64 {
        self.rng.u64(self.cast())
    }

    fn server(&mut self) -> Option<Id> {
        let is_up = |id: &Id| {
            let server = &self.cluster.facts.servers[*id];
            server.has_opened && !server.is_stopping && !server.is_gone
        };
        self.rng
            .choice(Vec::from_iter(self.seats.iter().filter_map(Seat::game_server).filter(is_up)))
    }

    /// A session that is not on default data.
    pub fn with_a_record(&mut self, fits: impl Fn(&Session) -> bool) -> Option<Id> {
        let fitting =
            self.cluster.facts.staying().filter(|(_, its)| its.load.is_some() && fits(its));
        self.rng.choice(Vec::from_iter(fitting.map(|(id, _)| id)))
    }

    fn playing(&mut self) -> Option<Id> {
        let fitting = self.cluster.facts.staying().filter(|(_, session)| has_data(session));
        self.rng.choice(Vec::from_iter(fitting.map(|(id, _)| id)))
    }
}

/// It may be default data, whose moves must never be stored.
fn has_data(session: &Session) -> bool {
    session.load.is_some() || session.load_error.is_some()
}
