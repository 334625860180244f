//! Versioned player records, session locks and purchase receipts for game servers.
//!
//! Start with `Vault`. It gives a `Store` for plain keys, and `Players` builds live sessions on
//! one. The manual is in `docs/`.
//!
//! Each layer uses only those below it:
//!
//! | folder | job |
//! |---|---|
//! | `admin`, `simulation` | an operator's jobs, such as rollback, erasure and import; whole servers on one thread, for tests |
//! | `players` | live sessions, autosave, migrations, feeds, trades, the ledger |
//! | `store` | the vault: per-key order, retries, transforms, listings, locks, metrics |
//! | `backend` | the storage trait: embedded, over a local socket, in PostgreSQL, or faulty |
//! | `record` | what a record is, and the pure rules for versions, locks and retention |
//! | `replication` | the client's mirror of a player's data |
//! | `value`, `delta`, `host` | documents, paths and patches; byte splices; time and chance |

#![warn(missing_docs, unreachable_pub, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod error;
mod replication;
mod value;

pub use error::{Error, ErrorKind, Result};
pub use replication::{Mirror, MirrorEvent, Trouble};
pub use value::{Change, Document, Field, Limits, Patch, Path, PathTo};

#[cfg(feature = "server")]
pub mod admin;
#[cfg(feature = "server")]
mod backend;
#[cfg(feature = "server")]
mod delta;
#[cfg(all(fuzzing, feature = "server"))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "server")]
mod host;
#[cfg(feature = "server")]
mod players;
#[cfg(feature = "server")]
mod record;
#[cfg(feature = "server")]
mod simulation;
#[cfg(feature = "server")]
mod store;

#[cfg(feature = "server")]
pub use {
    backend::{Compacted, Findings, Location, Loss, Order, Role, StoreInfo},
    host::Time,
    players::{
        Event, EventKind, Feed, Gift, Granted, NotProcessedYet, Player, Players, PlayersBuilder,
        Purchase, Receipt, ReceiptKind, Refunded, Session, SessionId, Trade, Transaction,
        WhenLocked,
    },
    record::{AdminNote, At, Cause, Causes, GLOBAL_SCOPE, KeyInfo, Retention, UserId},
    store::{
        Draft, Entry, KeyQuery, ListedKey, LockInfo, LockOptions, Page, Paging, Pending, Record,
        Retry, SessionLock, ShutdownError, Store, Transformed, Unsaved, Vault, VaultBuilder,
        VersionQuery,
    },
    store::{Metrics, Operation, RequestMetrics, Usage},
    store::{OrderedStore, ScoreOrder, Scored, Shards, TemporaryStore},
};

/// The type of a trade's id, so that a game can name it without depending on `uuid`.
#[cfg(feature = "server")]
pub use uuid::Uuid;

/// Faults and a clock under your control, for testing a game against bad days.
#[cfg(feature = "server")]
pub mod testing {
    pub use crate::backend::embedded::{Crash, SimulatedDisk};
    pub use crate::backend::faulty::{Fault, FaultyBackend, Injected, Requests};
    pub use crate::host::ManualClock;
    pub use crate::simulation::Simulation;
}

/// Compiles the examples in the manual.
#[cfg(all(doctest, feature = "server"))]
mod manual {
    macro_rules! pages {
        ($($name:ident = $file:literal),*) => {$(#[doc = include_str!($file)] mod $name {})*};
    }
    pages!(
        readme = "../README.md",
        deployment = "../docs/deployment.md",
        erasure = "../docs/erasure.md",
        leaderboards = "../docs/leaderboards.md",
        locks = "../docs/locks.md",
        migrations = "../docs/migrations.md",
        monitoring = "../docs/monitoring.md",
        players = "../docs/players.md",
        receipts = "../docs/receipts.md",
        repairs = "../docs/repairs.md",
        replication = "../docs/replication.md",
        stores = "../docs/stores.md",
        testing = "../docs/testing.md",
        trades = "../docs/trades.md",
        upkeep = "../docs/upkeep.md",
        values = "../docs/values.md"
    );
}
