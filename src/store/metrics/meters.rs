//! The counters behind the figures. A request that succeeds adds to three of them, and takes no lock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Metrics, Operation, RequestMetrics};
use crate::backend::Version;
use crate::error::ErrorKind;

#[derive(Default)]
pub(crate) struct Meters {
    operations: [OperationMeter; Operation::ALL.len()],
    pub(crate) retries: Counter,
    pub(crate) lock_conflicts: Counter,
    pub(crate) commits: Counter,
    pub(crate) bytes_written: Counter,
    bytes_read: Counter,
}

#[derive(Default)]
struct OperationMeter {
    succeeded: Counter,
    failed: Mutex<Vec<(ErrorKind, u64)>>,
    by_latency: [Counter; RequestMetrics::LATENCIES.len() + 1],
    micros: Counter,
}

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

/// A request that is being timed.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch {
    pub(in crate::store) operation: Operation,
    /// An uptime.
    pub(in crate::store) started: Duration,
}

impl Counter {
    pub(crate) fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Meters {
    pub(crate) fn count(&self, operation: Operation, took: Duration, failure: Option<ErrorKind>) {
        let meter = &self.operations[operation as usize];
        meter.by_latency
            [RequestMetrics::LATENCIES.iter().take_while(|bound| took > **bound).count()]
        .add(1);
        meter.micros.add(took.as_micros() as usize);
        let Some(kind) = failure else { return meter.succeeded.add(1) };
        let mut failed = meter.failed.lock();
        match failed.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, count)) => *count += 1,
            None => failed.push((kind, 1)),
        }
    }

    pub(crate) fn count_read(&self, version: Option<&Version>) {
        if let Some(value) = version.and_then(|version| version.value.as_ref()) {
            self.bytes_read.add(value.as_msgpack().len());
        }
    }

    /// The counts. The rest of the figures is for the caller to fill in.
    pub(crate) fn read(&self) -> Metrics {
        let requests =
            Operation::ALL.into_iter().zip(&self.operations).map(|(operation, meter)| {
                RequestMetrics {
                    operation,
                    succeeded: meter.succeeded.get(),
                    failed: meter.failed.lock().clone(),
                    by_latency: meter.by_latency.iter().map(Counter::get).collect(),
                    time: Duration::from_micros(meter.micros.get()),
                }
            });
        Metrics {
            requests: requests.filter(|of| of.succeeded > 0 || !of.failed.is_empty()).collect(),
            retries: self.retries.get(),
            lock_conflicts: self.lock_conflicts.get(),
            commits: self.commits.get(),
            bytes_written: self.bytes_written.get(),
            bytes_read: self.bytes_read.get(),
            ..Metrics::default()
        }
    }
}
