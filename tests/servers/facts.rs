//! What the servers did and were told. The invariants hold the storage to it.

use std::collections::{BTreeMap, BTreeSet};

use playervault::{Error, ErrorKind, Receipt};

use crate::game::{Move, Name};
use crate::reached::{Case, Reached};

/// A number of lines in the journal.
pub type Moment = usize;

#[derive(Default)]
pub struct Facts {
    pub journal: Vec<String>,
    pub reached: Reached,
    pub writers: Vec<Writer>,
    pub acknowledged: Vec<Acknowledged>,
    /// Every receipt that was sent, with its player.
    pub sent: Vec<(u64, Receipt)>,
    /// By player and receipt id.
    pub recorded: BTreeSet<(u64, String)>,
    pub granted: BTreeSet<(u64, String)>,
    /// By receipt id: whether a refund that was asked for is known to be recorded.
    pub refunds: BTreeMap<String, bool>,
    /// The receipts whose goods a session has said are taken back, by player and id.
    pub revoked: BTreeSet<(u64, String)>,
    /// Those that happened in memory.
    pub trades: Vec<Trade>,
    /// By id.
    pub gifts: BTreeMap<String, SentGift>,
    pub delivered_gifts: BTreeSet<String>,
    pub claims: usize,
    /// Each name that was tried for, and the player who was told that it is theirs.
    pub names: BTreeMap<Name, Option<u64>>,
    /// By player and version.
    pub pinned: BTreeSet<(u64, u64)>,
    /// The writer that was told that it had saved each version.
    pub saved_versions: BTreeMap<(u64, u64), usize>,
    pub keeps_every_version: bool,
}

/// A session, or one edit by an operator.
pub struct Writer {
    pub player: u64,
    pub began: Moment,
    pub start: Start,
    pub moves_made: usize,
    /// It has taken part in a trade, mailed an item or claimed a name.
    pub has_dealt: bool,
    pub was_asked_to_let_go: bool,
    /// It loads for a session whose load had failed.
    pub is_retry: bool,
}

pub struct Trade {
    pub players: Vec<u64>,
    pub is_acknowledged: bool,
}

pub struct SentGift {
    pub to: u64,
    /// It is a parcel, and is sent only if the sender's transaction is saved.
    pub is_paid: bool,
    /// Whether it is known to be in the ledger.
    pub is_recorded: bool,
}

pub enum Start {
    /// It is loading, or ended before its data could be looked at.
    Unseen,
    Loaded {
        at: Moment,
        moves: Vec<Move>,
    },
    OnDefaults,
    Operator,
}

/// The word that a move, and with it the writer's earlier ones, is durable.
pub struct Acknowledged {
    pub last: Move,
    pub at: Moment,
    pub by: &'static str,
}

impl Facts {
    pub fn note(&mut self, line: String) -> Moment {
        self.journal.push(line);
        self.journal.len()
    }

    pub fn new_writer(&mut self, player: u64, start: Start, server: &str) -> usize {
        let writer = self.writers.len();
        let began = self.note(format!("writer {writer} begins: player {player} on {server}"));
        self.writers.push(Writer {
            player,
            began,
            start,
            moves_made: 0,
            has_dealt: false,
            was_asked_to_let_go: false,
            is_retry: false,
        });
        writer
    }

    pub fn last_move(&self, writer: usize) -> Move {
        (writer, self.writers[writer].moves_made)
    }

    pub fn acknowledge(&mut self, last: Move, by: &'static str) {
        let at = self.note(format!("{by} acknowledges {last:?}"));
        if last.1 > 0 {
            self.acknowledged.push(Acknowledged { last, at, by });
        }
    }

    /// Fails on an error that none of the simulated faults can explain.
    pub fn note_error(&mut self, what: &str, error: &Error) {
        use ErrorKind::{Busy, Corrupt, DiskFull, Incompatible, WrongType};
        self.note(format!("{what}: {error:?}"));
        assert!(
            !matches!(error.kind(), Busy | Corrupt | Incompatible | WrongType),
            "no fault explains this: {what}: {error:?}"
        );
        self.reached.count_if(error.kind() == DiskFull, Case::FullDisk);
    }
}
