//! The few figures that alerts are decided on.

use std::time::{Duration, SystemTime};

use playervault::{ErrorKind, Metrics, Operation};
use uuid::Uuid;

use super::Observation;
use crate::server::erasure::Backlog;

/// Three reports have been missed.
pub const SILENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub struct Vitals {
    pub servers: Vec<Pulse>,
    /// Why the vault cannot be read or written.
    pub trouble: Option<String>,
    pub value_bytes: Option<u64>,
    pub disk_bytes: Option<u64>,
    /// For how long the oldest unfinished request for erasure has been known.
    pub erasure_wait: Option<Duration>,
}

/// One server. Counts run from its start.
#[derive(Clone, Default)]
pub struct Pulse {
    pub name: String,
    pub run: Uuid,
    pub requests: u64,
    pub failures: u64,
    pub sessions: u64,
    pub oldest_unsaved: Duration,
    pub report_age: Duration,
}

impl Vitals {
    pub(super) fn of(own: &Metrics, seen: &Observation, erasures: &Backlog) -> Self {
        Self {
            servers: [own].into_iter().chain(&seen.others).map(|it| Pulse::of(it, own)).collect(),
            trouble: seen.trouble.clone(),
            value_bytes: seen.usage.map(|usage| usage.value_bytes),
            disk_bytes: seen.usage.and_then(|usage| usage.disk_bytes),
            erasure_wait: erasures.longest_wait(),
        }
    }
}

impl Pulse {
    fn of(server: &Metrics, own: &Metrics) -> Self {
        let (mut requests, mut failures) = (0, 0);
        for of in &server.requests {
            requests += of.succeeded;
            for &(kind, count) in &of.failed {
                requests += count;
                failures += if is_a_failure(of.operation, kind) { count } else { 0 };
            }
        }
        Self {
            name: server.server.clone(),
            run: server.run,
            requests,
            failures,
            sessions: server.sessions,
            oldest_unsaved: server.oldest_unsaved,
            report_age: report_age(server, own),
        }
    }
}

pub fn report_age(server: &Metrics, own: &Metrics) -> Duration {
    SystemTime::from(own.taken).duration_since(server.taken.into()).unwrap_or_default()
}

/// A missing key or a refused transform is an answer. A player on default data is never one.
pub fn is_a_failure(operation: Operation, kind: ErrorKind) -> bool {
    use ErrorKind::*;
    match operation {
        Operation::Load | Operation::Save => kind != Closed,
        _ => matches!(
            kind,
            Busy | Unavailable | DiskFull | OutcomeUnknown | Corrupt | Incompatible | LockLost
        ),
    }
}
