//! Describes a fault, and follows it once it is injected.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use super::PATIENCE;
use crate::backend::Commit;
use crate::record::{Address, Reserved};

/// Which requests a fault applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Requests {
    /// Reads, listings and upkeep.
    Reads,
    /// Commits: writes, saves, lock changes and recorded receipts.
    Writes,
    /// Renewals and checks of a vault's lease, which the two above leave alone.
    Leases,
    /// All of these and reads of the private paths, as when the connection is down.
    All,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    FailBefore,
    FailAfter,
    Delay(Duration),
    Hold,
}

/// Something to go wrong. It lasts until it is lifted, unless [`times`](Self::times) says otherwise.
#[derive(Clone, Debug)]
#[must_use = "a fault does nothing until it is injected"]
pub struct Fault {
    effect: Effect,
    requests: Requests,
    key: Option<String>,
    times: usize,
}

impl Fault {
    fn new(effect: Effect, requests: Requests) -> Self {
        Self { effect, requests, key: None, times: usize::MAX }
    }

    /// The request fails without reaching storage.
    pub fn fail_before(requests: Requests) -> Self {
        Self::new(Effect::FailBefore, requests)
    }

    /// The request is carried out, and then its reply is lost.
    pub fn fail_after(requests: Requests) -> Self {
        Self::new(Effect::FailAfter, requests)
    }

    /// The request reaches storage late, by the backend's clock.
    pub fn delay(requests: Requests, by: Duration) -> Self {
        Self::new(Effect::Delay(by), requests)
    }

    /// The request is held before storage until the fault is lifted.
    pub fn hold(requests: Requests) -> Self {
        Self::new(Effect::Hold, requests)
    }

    /// Only requests that read or change this key, in any store.
    pub fn on_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Only the next `times` requests that match.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Request<'a> {
    Read(&'a Address),
    Scan,
    Commit(&'a Commit),
}

impl Request<'_> {
    fn touches(&self, test: impl Fn(&Address) -> bool) -> bool {
        match self {
            Request::Read(address) => test(address),
            Request::Scan => false,
            Request::Commit(commit) => {
                commit.writes.iter().any(|write| !write.is_only_a_check() && test(&write.address))
            }
        }
    }

    fn class(&self) -> Requests {
        match self {
            _ if self.touches(|address| address.is_in(Reserved::Leases)) => Requests::Leases,
            Request::Commit(_) => Requests::Writes,
            // They come by the clock, and would use up a fault that is meant for a test's own read.
            Request::Read(address) if address.is_in(Reserved::PrivatePaths) => Requests::All,
            Request::Read(_) | Request::Scan => Requests::Reads,
        }
    }
}

/// A fault that has been injected. Dropping this does not lift it.
#[derive(Clone, Debug)]
pub struct Injected(Arc<Progress>);

#[derive(Debug)]
struct Progress {
    fault: Fault,
    hits: Mutex<usize>,
    hit: Condvar,
    lifted: watch::Sender<bool>,
}

impl Injected {
    pub(super) fn new(fault: Fault) -> Self {
        let lifted = watch::Sender::new(false);
        Self(Arc::new(Progress { fault, hits: Mutex::new(0), hit: Condvar::new(), lifted }))
    }

    /// How many requests have met it.
    pub fn hits(&self) -> usize {
        *self.0.hits.lock()
    }

    /// Blocks until `hits` requests have met it. Gives up with `false` after ten seconds.
    #[must_use = "`false` means that the requests never came"]
    pub fn wait_for_hits(&self, hits: usize) -> bool {
        let mut seen = self.0.hits.lock();
        !self.0.hit.wait_while_for(&mut seen, |seen| *seen < hits, PATIENCE).timed_out()
    }

    /// Ends the fault, and lets the requests that it holds or delays go on.
    pub fn lift(&self) {
        self.0.lifted.send_replace(true);
    }

    pub(super) fn effect(&self) -> Effect {
        self.0.fault.effect
    }

    /// Whether this fault takes `request`.
    pub(super) fn meets(&self, request: &Request<'_>) -> bool {
        let Fault { requests, key, times, .. } = &self.0.fault;
        self.hits() < *times
            && !*self.0.lifted.borrow()
            && [Requests::All, request.class()].contains(requests)
            && key.as_ref().is_none_or(|key| request.touches(|address| address.key() == key))
    }

    pub(super) fn count_hit(&self) {
        *self.0.hits.lock() += 1;
        self.0.hit.notify_all();
    }

    pub(super) async fn lifted(&self) {
        // This holds the sender, so the wait cannot fail.
        let _ = self.0.lifted.subscribe().wait_for(|lifted| *lifted).await;
    }
}
