//! What servers did in a second.

use std::time::SystemTime;

use playervault::{Metrics, Operation, RequestMetrics};
use serde::Serialize;

use crate::server::monitor::vitals::is_a_failure;

const BUCKETS: usize = RequestMetrics::LATENCIES.len() + 1;

#[derive(Clone, Default, Serialize)]
pub struct Rates {
    /// Reads, writes, loads, saves, purchases and trades.
    requests: [f32; 6],
    /// Done, refused and failed.
    outcomes: [f32; 3],
    /// Written and read.
    bytes: [f32; 2],
    #[serde(skip)]
    by_latency: [f32; BUCKETS],
}

impl Rates {
    /// `None` unless `later` is a later report of the same run.
    pub fn between(earlier: &Metrics, later: &Metrics) -> Option<Self> {
        let passed = SystemTime::from(later.taken).duration_since(earlier.taken.into()).ok();
        let seconds = passed.filter(|passed| !passed.is_zero())?.as_secs_f32();
        let rate = |then: u64, now: u64| now.saturating_sub(then) as f32 / seconds;
        let bytes = [
            rate(earlier.bytes_written, later.bytes_written),
            rate(earlier.bytes_read, later.bytes_read),
        ];
        let mut rates = Self { bytes, ..Self::default() };
        for now in &later.requests {
            let then = earlier.requests.iter().find(|then| then.operation == now.operation);
            let (before, after) = (then.map(outcomes).unwrap_or_default(), outcomes(now));
            for (outcome, (before, after)) in before.into_iter().zip(after).enumerate() {
                rates.outcomes[outcome] += rate(before, after);
                rates.requests[group(now.operation)] += rate(before, after);
            }
            for (bucket, (sum, after)) in
                rates.by_latency.iter_mut().zip(&now.by_latency).enumerate()
            {
                let before = then.and_then(|then| then.by_latency.get(bucket));
                *sum += rate(before.copied().unwrap_or(0), *after);
            }
        }
        Some(rates)
    }

    pub fn add(&mut self, other: &Self, weight: f32) {
        let add = |sums: &mut [f32], parts: &[f32]| {
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part * weight);
        };
        add(&mut self.requests, &other.requests);
        add(&mut self.outcomes, &other.outcomes);
        add(&mut self.bytes, &other.bytes);
        add(&mut self.by_latency, &other.by_latency);
    }

    /// The time within which `share` of the requests were over, taking each bucket as evenly filled.
    pub fn latency_ms(&self, share: f32) -> Option<f32> {
        let all = Some(self.by_latency.iter().sum::<f32>()).filter(|all| *all > 0.0)?;
        let (mut left, mut lower) = (all * share, 0.0);
        for (count, bound) in self.by_latency.iter().zip(RequestMetrics::LATENCIES) {
            let upper = bound.as_secs_f32() * 1000.0;
            if left <= *count {
                return Some(lower + (upper - lower) * left / count);
            }
            (left, lower) = (left - count, upper);
        }
        Some(lower)
    }
}

fn outcomes(of: &RequestMetrics) -> [u64; 3] {
    of.failed.iter().fold([of.succeeded, 0, 0], |mut counts, &(kind, count)| {
        counts[if is_a_failure(of.operation, kind) { 2 } else { 1 }] += count;
        counts
    })
}

fn group(operation: Operation) -> usize {
    match operation {
        Operation::Get | Operation::List => 0,
        Operation::Load => 2,
        Operation::Save => 3,
        Operation::Receipt => 4,
        Operation::Trade => 5,
        _ => 1,
    }
}
