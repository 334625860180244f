//! Storage. A backend keeps versioned records and plain entries, and knows nothing of players.
//!
//! `embedded` is the engine on a directory, `local` shares one between processes, and `postgres`
//! keeps a vault in PostgreSQL. They have `history`, `transfer` and `watchers` in common.

mod codec;
mod commit;
mod copy;
pub(crate) mod embedded;
pub(crate) mod faulty;
mod history;
mod io_thread;
mod local;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
mod query;
mod span;
mod transfer;
mod upkeep;
mod watchers;

#[cfg(test)]
mod conformance;

pub(crate) use commit::{
    Applied, Commit, CommitId, Content, Lifetime, Mutation, NewVersion, Pace, RESEND_WINDOW,
    Verdict, Write,
};
pub(crate) use copy::copy;
pub(crate) use history::is_full_copy_due;
pub use local::Role;
pub use location::Location;
pub(crate) use location::{IfMissing, OpenOptions};
pub(crate) use query::{Fetch, HistoryRange, PlainEntry, RecordState, Scan, Version};
pub use query::{Order, StoreInfo};
pub(crate) use span::{Direction, STEP, Span, Step};
pub use upkeep::{Compacted, Findings, Loss};
pub(crate) use upkeep::{Remnant, Upkeep};
pub(crate) use watchers::Watched;

use futures_util::future::BoxFuture;

use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, At, VersionInfo};

pub(crate) type Reply<'a, T> = BoxFuture<'a, Result<T>>;

/// Reads see only what is durable, and all of a commit or none of it.
pub(crate) trait Backend: Upkeep + Send + Sync {
    /// The backend's time, by which leases and locks lapse.
    fn now(&self) -> Time;

    /// Whether other processes reach the storage through this one.
    fn is_owner(&self) -> bool {
        false
    }

    /// The room that the storage takes, if it is real.
    fn disk_bytes(&self) -> Reply<'_, Option<u64>> {
        Box::pin(std::future::ready(Ok(None)))
    }

    /// A record's revision, lock and newest version.
    fn read<'a>(&'a self, address: &'a Address, fetch: Fetch) -> Reply<'a, RecordState>;

    /// One version of a record. `None` if there never was one, or if its number has been thinned.
    /// One that has expired is a `NotFound` error, since "there was none" would be untrue.
    fn read_version<'a>(&'a self, address: &'a Address, at: At) -> Reply<'a, Option<Version>>;

    /// A record's newest version, if that is in memory. It never waits, so a game's thread can ask.
    fn latest_at_hand(&self, _address: &Address) -> Option<Version> {
        None
    }

    fn history<'a>(
        &'a self,
        address: &'a Address,
        range: &'a HistoryRange,
    ) -> Reply<'a, Vec<VersionInfo>>;

    /// The records in `scan`, in order and without values. Those that have only a lock are included.
    fn scan_records<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, RecordState)>>;

    /// The stores that have records, in order of name.
    fn scan_stores<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<StoreInfo>>;

    /// A plain entry, unless it is missing or has expired.
    fn read_entry<'a>(&'a self, address: &'a Address) -> Reply<'a, Option<PlainEntry>>;

    fn scan_entries<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, PlainEntry)>>;

    /// The addresses of the plain entries in `span`, in its direction. It reads no values.
    fn list_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<Vec<Address>>>;

    /// How many plain entries there are in `span`, from its low end whatever its direction. Its limit
    /// bounds the work, and the count can be higher.
    fn count_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<u64>>;

    /// Applies all of `commit` durably if all its conditions hold, and else none of it. It fails if a
    /// [barrier](crate::record::Barriers) refuses it.
    ///
    /// After an `OutcomeUnknown` error, send the same commit again to learn what became of it.
    fn commit<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Verdict>;

    /// Completes at once if `watched` has happened, and else when it hears that it may have. That is
    /// only a hint, which can come early, late or never, so the caller must poll too.
    fn watch<'a>(&'a self, watched: &'a Watched) -> Reply<'a, ()>;

    /// Lets go of the storage. A commit that is under way may or may not be applied. It blocks.
    fn close(&self);
}

fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the vault is closed")
}

fn corrupt(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, what)
}
