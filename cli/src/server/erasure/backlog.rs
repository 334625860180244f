//! The requests that are not finished, in memory, for the metrics and the alert.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// When this process first saw each, by the id of its notification.
#[derive(Default)]
pub struct Backlog(Mutex<HashMap<String, Instant>>);

impl Backlog {
    pub fn count(&self) -> u64 {
        self.0.lock().len() as u64
    }

    pub fn longest_wait(&self) -> Option<Duration> {
        self.0.lock().values().min().map(Instant::elapsed)
    }

    pub(super) fn add(&self, id: &str) {
        self.0.lock().entry(id.into()).or_insert_with(Instant::now);
    }

    pub(super) fn replace<'a>(&self, ids: impl Iterator<Item = &'a String>) {
        let (mut known, now) = (self.0.lock(), Instant::now());
        *known = ids.map(|id| (id.clone(), known.get(id).copied().unwrap_or(now))).collect();
    }
}
