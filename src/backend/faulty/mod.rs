//! A backend that fails on demand.

mod fault;
mod traffic;

use std::collections::BTreeSet;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub use fault::{Fault, Injected, Requests};
use futures_util::future::select;
use parking_lot::Mutex;

use self::fault::{Effect, Request};
use self::traffic::Traffic;
use super::transfer::Dump;
use super::{
    Backend, Commit, Compacted, Fetch, Findings, HistoryRange, IfMissing, Location, OpenOptions,
    PlainEntry, RecordState, Remnant, Reply, Scan, Span, Step, StoreInfo, Upkeep, Verdict, Version,
    Watched,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Clock, Host, ManualClock, Time};
use crate::record::{Address, At, Patterns, VersionInfo};

/// Real time after which a test's wait gives up.
const PATIENCE: Duration = Duration::from_secs(10);

/// Real storage behind a connection that you can break, for tests.
///
/// Open a vault on it with [`VaultBuilder::open_on`](crate::VaultBuilder::open_on). Clones share
/// their faults. The storage stays in use until this and every vault on it are dropped.
#[derive(Clone)]
pub struct FaultyBackend {
    inner: Arc<dyn Backend>,
    pub(crate) clock: Clock,
    faults: Arc<Mutex<Vec<Injected>>>,
    traffic: Arc<Traffic>,
}

impl FaultyBackend {
    /// Opens or creates a vault's storage, as [`Vault::open`](crate::Vault::open) does. So a second
    /// one on a directory goes through the socket of the first.
    pub fn open(location: impl Into<Location>) -> Result<Self> {
        Self::at(&location.into(), Clock::system())
    }

    /// The same on `clock`, which every vault opened on this backend then follows too.
    pub fn with_clock(location: impl Into<Location>, clock: &ManualClock) -> Result<Self> {
        Self::at(&location.into(), Clock::Manual(clock.clone()))
    }

    fn at(location: &Location, clock: Clock) -> Result<Self> {
        let host = Host::new(clock.clone());
        Ok(Self::over(location.open(IfMissing::Create, OpenOptions::default(), &host)?, clock))
    }

    pub(crate) fn over(inner: Arc<dyn Backend>, clock: Clock) -> Self {
        Self { inner, clock, faults: Arc::default(), traffic: Arc::default() }
    }

    /// Another connection to the same storage, with faults of its own: a second game server.
    pub fn another_connection(&self) -> Self {
        Self { faults: Arc::default(), traffic: Arc::default(), ..self.clone() }
    }

    /// Starts `fault`. A request meets the oldest fault that matches it, and only that one.
    pub fn inject(&self, fault: Fault) -> Injected {
        let injected = Injected::new(fault);
        self.faults.lock().push(injected.clone());
        injected
    }

    /// Lifts every fault on this connection.
    pub fn heal(&self) {
        self.faults.lock().drain(..).for_each(|fault| fault.lift());
    }

    /// Blocks until real storage has answered all that this connection sent it, and returns how many
    /// requests that makes so far. Gives up with `None` after ten seconds.
    ///
    /// A request that a fault holds or delays has not been sent, and a wait for a lock's release
    /// does not count. An answer may lead to another request, so a vault has come to rest only when
    /// the number stays the same.
    #[must_use = "`None` means that storage is still at work"]
    pub fn wait_until_idle(&self) -> Option<u64> {
        self.traffic.wait_until_idle(PATIENCE)
    }

    fn pass<'a, T: Send + 'a>(
        &'a self,
        request: Request<'a>,
        call: impl FnOnce() -> Reply<'a, T> + Send + 'a,
    ) -> Reply<'a, T> {
        let call = || self.traffic.send(call);
        // Read before the hit is counted, as a test may move the clock as soon as it is.
        let arrived = self.clock.uptime();
        let met = self
            .faults
            .lock()
            .iter()
            .find(|fault| fault.meets(&request))
            .inspect(|fault| fault.count_hit())
            .cloned();
        let Some(fault) = met else { return call() };
        Box::pin(async move {
            match fault.effect() {
                Effect::FailBefore => {
                    return Err(Error::new(
                        ErrorKind::Unavailable,
                        "injected fault: the request failed",
                    ));
                }
                Effect::FailAfter => {
                    call().await?;
                    let kind = if matches!(request, Request::Commit(_)) {
                        ErrorKind::OutcomeUnknown
                    } else {
                        ErrorKind::Unavailable
                    };
                    return Err(Error::new(kind, "injected fault: the reply was lost"));
                }
                Effect::Delay(delay) => {
                    let due = self.clock.sleep_until(arrived.saturating_add(delay));
                    select(pin!(due), pin!(fault.lifted())).await;
                }
                Effect::Hold => fault.lifted().await,
            }
            call().await
        })
    }
}

impl std::fmt::Debug for FaultyBackend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FaultyBackend")
            .field("faults", &*self.faults.lock())
            .finish_non_exhaustive()
    }
}

impl Backend for FaultyBackend {
    fn now(&self) -> Time {
        self.inner.now()
    }

    fn is_owner(&self) -> bool {
        self.inner.is_owner()
    }

    fn read<'a>(&'a self, address: &'a Address, fetch: Fetch) -> Reply<'a, RecordState> {
        self.pass(Request::Read(address), move || self.inner.read(address, fetch))
    }

    fn read_version<'a>(&'a self, address: &'a Address, at: At) -> Reply<'a, Option<Version>> {
        self.pass(Request::Read(address), move || self.inner.read_version(address, at))
    }

    fn history<'a>(
        &'a self,
        address: &'a Address,
        range: &'a HistoryRange,
    ) -> Reply<'a, Vec<VersionInfo>> {
        self.pass(Request::Read(address), || self.inner.history(address, range))
    }

    fn scan_records<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, RecordState)>> {
        self.pass(Request::Scan, || self.inner.scan_records(scan))
    }

    fn scan_stores<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<StoreInfo>> {
        self.pass(Request::Scan, || self.inner.scan_stores(scan))
    }

    fn read_entry<'a>(&'a self, address: &'a Address) -> Reply<'a, Option<PlainEntry>> {
        self.pass(Request::Read(address), || self.inner.read_entry(address))
    }

    fn scan_entries<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, PlainEntry)>> {
        self.pass(Request::Scan, || self.inner.scan_entries(scan))
    }

    fn list_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<Vec<Address>>> {
        self.pass(Request::Scan, || self.inner.list_entries(span))
    }

    fn count_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<u64>> {
        self.pass(Request::Scan, || self.inner.count_entries(span))
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Verdict> {
        self.pass(Request::Commit(commit), || self.inner.commit(commit))
    }

    /// It is only a hint, and the read that follows meets the faults.
    fn watch<'a>(&'a self, watched: &'a Watched) -> Reply<'a, ()> {
        self.inner.watch(watched)
    }

    /// Other connections may still need the storage, so it closes when the last one is dropped.
    fn close(&self) {}
}

impl Upkeep for FaultyBackend {
    fn compact(&self) -> Reply<'_, Compacted> {
        self.pass(Request::Scan, || self.inner.compact())
    }

    fn verify(&self) -> Reply<'_, Findings> {
        self.pass(Request::Scan, || self.inner.verify())
    }

    fn backup<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        self.pass(Request::Scan, || self.inner.backup(to))
    }

    fn salvage<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        self.pass(Request::Scan, || self.inner.salvage(to))
    }

    fn dump(&self) -> Dump {
        self.inner.dump()
    }

    fn purge<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, ()> {
        self.pass(Request::Scan, || self.inner.purge(patterns))
    }

    fn find_remnants<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, BTreeSet<Remnant>> {
        self.pass(Request::Scan, || self.inner.find_remnants(patterns))
    }
}
