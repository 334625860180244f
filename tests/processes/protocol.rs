//! What the test and its children say to each other, as lines of JSON.

use std::time::Duration;

use playervault::Error;
use serde::{Deserialize, Serialize};

use crate::game::{Id, Stay};

/// The environment variable that makes this binary a child. It holds a [`Launch`].
pub const LAUNCH: &str = "PLAYERVAULT_PROCESSES_CHILD";
/// Tells a report from what the test harness prints.
pub const REPORT_MARK: &str = "report: ";

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub server: Id,
    pub location: String,
    pub settings: Settings,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Settings {
    /// `Role::Any`, or else `Role::Client`.
    pub may_own: bool,
    pub lease: Duration,
    pub lock_wait: Duration,
    /// The default for a join, or else `WhenLocked::Wait`.
    pub asks_for_handover: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Join { session: Id, player: u64 },
    Move { session: Id },
    Save { session: Id },
    Leave { session: Id },
    Buy { receipt: Id, player: u64 },
    Refund { receipt: Id },
    Trade { trade: Id, sessions: [Id; 2] },
    Mail { gift: Id, session: Id, to: u64 },
    Give { gift: Id, to: u64 },
    Donate { donation: Id, guild: u64 },
    Upload { map: u64 },
    Download { map: u64 },
    Echo,
    ShutDown,
}

/// An acknowledgement is reported only after the library has given it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Opened {
        is_owner: bool,
    },
    /// It was a client until now.
    TookOver,
    /// Always reported before the session's first move.
    Loaded {
        session: Id,
        last: Option<Stay>,
    },
    LoadFailed {
        session: Id,
        error: Error,
    },
    Saved(Stay),
    MadeVersion {
        session: Id,
        version: u64,
    },
    SaveFailed {
        session: Id,
        error: Error,
    },
    /// Reported before the one last move that the game then tries to make.
    AskedToLetGo {
        session: Id,
    },
    Ended {
        stay: Stay,
        error: Option<Error>,
    },
    Granted {
        receipt: Id,
    },
    NotGranted {
        receipt: Id,
        is_recorded: bool,
        error: Error,
    },
    Delivered {
        receipt: Id,
    },
    RefundRecorded {
        receipt: Id,
    },
    TakenBack {
        receipt: Id,
    },
    /// In memory.
    TradeMade {
        trade: Id,
    },
    TradeSaved {
        trade: Id,
        stays: [Stay; 2],
    },
    TradeFailed {
        trade: Id,
        error: Error,
    },
    GiftSent {
        gift: Id,
    },
    GiftArrived {
        gift: Id,
    },
    Donated {
        donation: Id,
    },
    Transferred,
    /// Every earlier order has been handed to the library.
    Echo,
    Failed(Error),
    ShutDown {
        failure: Option<String>,
    },
}
