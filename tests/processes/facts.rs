//! What the test has ordered, and what its children have reported.

use std::collections::BTreeMap;
use std::mem;

use playervault::{Error, ErrorKind};

use crate::game::{Id, Stay};
use crate::protocol::Report;

/// Each list is indexed by `Id`.
#[derive(Default)]
pub struct Facts {
    pub servers: Vec<Server>,
    pub sessions: Vec<Session>,
    pub receipts: Vec<Receipt>,
    pub trades: Vec<Trade>,
    pub gifts: Vec<Gift>,
    pub donations: Vec<Donation>,
    /// Each player's session.
    pub last_to_load: BTreeMap<u64, Id>,
    counts: BTreeMap<&'static str, usize>,
    /// How often each kind was reported.
    pub errors: BTreeMap<String, usize>,
}

#[derive(Debug, Default)]
pub struct Server {
    pub has_opened: bool,
    pub has_owned: bool,
    pub is_paused: bool,
    pub is_stopping: bool,
    pub is_gone: bool,
}

#[derive(Debug, Default)]
pub struct Session {
    pub server: Id,
    pub player: u64,
    pub load: Option<Load>,
    pub load_error: Option<ErrorKind>,
    pub moves_ordered: u64,
    pub moves_acknowledged: u64,
    pub versions: Vec<u64>,
    pub has_failed_to_save: bool,
    pub is_leaving: bool,
    pub was_asked_to_let_go: bool,
    /// Another has loaded its player while its server was paused.
    pub is_displaced: bool,
    pub end: Option<Result<(), ErrorKind>>,
}

#[derive(Debug)]
pub struct Load {
    pub last: Option<Stay>,
    /// Sessions from this one on were ordered to join only after this load.
    pub first_successor: Id,
}

#[derive(Debug, Default)]
pub struct Receipt {
    pub player: u64,
    pub is_recorded: bool,
    pub is_granted: bool,
    /// The servers that said that their own delivery was durable.
    pub delivered_by: Vec<Id>,
    pub is_refund_ordered: bool,
    pub is_refund_recorded: bool,
    /// As `delivered_by`, for its refund.
    pub taken_back_by: Vec<Id>,
}

#[derive(Debug, Default)]
pub struct Trade {
    pub sessions: [Id; 2],
    /// In memory.
    pub is_made: bool,
    pub is_acknowledged: bool,
    pub has_failed: bool,
}

#[derive(Debug)]
pub struct Gift {
    pub to: u64,
    /// The session that puts an item in it, unless it is free.
    pub paid_by: Option<Id>,
    pub is_acknowledged: bool,
}

#[derive(Debug)]
pub struct Donation {
    pub guild: u64,
    pub is_acknowledged: bool,
}

impl Facts {
    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn counted(&self, what: &str) -> usize {
        self.counts.get(what).copied().unwrap_or(0)
    }

    pub fn summary(&self) -> String {
        format!("{:?}, errors {:?}", self.counts, self.errors)
    }

    /// The sessions that have neither ended nor been told to.
    pub fn staying(&self) -> impl Iterator<Item = (Id, &Session)> {
        self.sessions.iter().enumerate().filter(|(_, session)| {
            let server = &self.servers[session.server];
            !(session.is_leaving || session.end.is_some() || server.is_stopping || server.is_gone)
        })
    }

    pub fn note(&mut self, server: Id, report: Report) {
        match report {
            Report::Opened { is_owner } => {
                self.servers[server].has_opened = true;
                if is_owner {
                    self.note_owner(server);
                }
            }
            Report::TookOver => {
                self.note_owner(server);
                self.count("clients that became the owner");
            }
            Report::Loaded { session, last } => self.note_load(session, last),
            Report::LoadFailed { session, error } => {
                self.sessions[session].load_error = Some(self.judge(server, &error));
            }
            Report::Saved(stay) => self.note_durable(stay),
            Report::MadeVersion { session, version } => {
                self.sessions[session].versions.push(version);
            }
            Report::SaveFailed { session, error } => {
                self.sessions[session].has_failed_to_save = true;
                self.judge(server, &error);
            }
            Report::AskedToLetGo { session } => {
                self.sessions[session].was_asked_to_let_go = true;
                self.sessions[session].moves_ordered += 1;
            }
            Report::Ended { stay, error } => self.note_end(server, stay, error),
            Report::Granted { receipt } => {
                let receipt = &mut self.receipts[receipt];
                let is_repeat = receipt.is_granted;
                (receipt.is_recorded, receipt.is_granted) = (true, true);
                self.count(if is_repeat { "receipts granted again" } else { "receipts granted" });
            }
            Report::NotGranted { receipt, is_recorded, error } => {
                self.receipts[receipt].is_recorded |= is_recorded;
                if self.judge(server, &error) == ErrorKind::NotLoaded && is_recorded {
                    self.count("receipts for absent players");
                }
            }
            Report::Delivered { receipt } => self.receipts[receipt].delivered_by.push(server),
            Report::RefundRecorded { receipt } => {
                let is_repeat = mem::replace(&mut self.receipts[receipt].is_refund_recorded, true);
                self.count(if is_repeat { "refunds sent again" } else { "refunds" });
            }
            Report::TakenBack { receipt } => {
                self.receipts[receipt].taken_back_by.push(server);
                self.count("goods taken back");
            }
            Report::TradeMade { trade } => self.trades[trade].is_made = true,
            Report::TradeSaved { trade, stays } => {
                self.trades[trade].is_acknowledged = true;
                stays.into_iter().for_each(|stay| self.note_durable(stay));
                self.count("trades");
            }
            Report::TradeFailed { trade, error } => {
                self.trades[trade].has_failed = true;
                if self.judge(server, &error) == ErrorKind::LockLost {
                    self.count("trades that lost a lock");
                }
            }
            Report::GiftSent { gift } => {
                self.gifts[gift].is_acknowledged = true;
                self.count(if self.gifts[gift].paid_by.is_some() {
                    "parcels"
                } else {
                    "free gifts"
                });
            }
            Report::GiftArrived { gift } => {
                self.gifts[gift].is_acknowledged = true;
                self.count("gifts that arrived");
            }
            Report::Donated { donation } => {
                self.donations[donation].is_acknowledged = true;
                self.count("donations");
            }
            Report::Transferred => self.count("transfers"),
            Report::Echo => self.count("echoes"),
            Report::Failed(error) => drop(self.judge(server, &error)),
            Report::ShutDown { failure: None } => self.count("clean shutdowns"),
            Report::ShutDown { failure: Some(failure) } => {
                println!("server {server}: {failure}");
                self.count("shutdowns that left something undone");
            }
        }
    }

    pub fn note_kill(&mut self, server: Id) {
        self.count("kills");
        if self.trades.iter().any(|trade| {
            let is_open = trade.is_made && !trade.is_acknowledged && !trade.has_failed;
            is_open && self.sessions[trade.sessions[0]].server == server
        }) {
            self.count("kills during a trade");
        }
    }

    fn note_owner(&mut self, server: Id) {
        if self.servers.iter().any(|server| server.has_owned) {
            self.count("changes of owner");
        }
        self.servers[server].has_owned = true;
    }

    fn note_load(&mut self, session: Id, last: Option<Stay>) {
        let Session { server, player, .. } = self.sessions[session];
        let holder = self.last_to_load.insert(player, session);
        if holder.is_some_and(|holder| self.sessions[holder].server != server) {
            self.count("players passed on");
        }
        let is_paused = |its: &Session| self.servers[its.server].is_paused;
        let displaced = self.staying().find(|(id, its)| Some(*id) == holder && is_paused(its));
        if let Some(displaced) = displaced.map(|(id, _)| id) {
            self.sessions[displaced].is_displaced = true;
            self.count("locks taken from a paused server");
        }
        self.sessions[session].load = Some(Load { last, first_successor: self.sessions.len() });
    }

    fn note_durable(&mut self, stay: Stay) {
        let session = &mut self.sessions[stay.session];
        if stay.moves > session.moves_acknowledged {
            session.moves_acknowledged = stay.moves;
            self.count("saves");
        }
    }

    fn note_end(&mut self, server: Id, stay: Stay, error: Option<Error>) {
        let end = error.map_or(Ok(()), |error| Err(self.judge(server, &error)));
        self.sessions[stay.session].end = Some(end);
        if self.sessions[stay.session].is_displaced {
            self.count("displaced sessions that woke");
        }
        if self.sessions[stay.session].was_asked_to_let_go && end.is_ok() {
            self.count("handovers");
        }
        match end {
            Ok(()) if self.sessions[stay.session].load.is_some() => self.note_durable(stay),
            Err(ErrorKind::LockLost) => self.count("sessions that lost their lock"),
            _ => {}
        }
    }

    /// Fails the test on an error that no kill, pause or shutdown explains.
    fn judge(&mut self, server: Id, error: &Error) -> ErrorKind {
        use ErrorKind::*;
        let excused =
            [SessionLocked, LockLost, NotLoaded, Busy, Unavailable, OutcomeUnknown, InUse, Closed];
        assert!(excused.contains(&error.kind()), "server {server}: {error:?}");
        *self.errors.entry(format!("{:?}", error.kind())).or_default() += 1;
        error.kind()
    }
}
