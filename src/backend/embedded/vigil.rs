//! Keeps threads awake between commits that follow each other closely.
//!
//! Waking a thread on an idle core takes a good part of a fast disk's sync. A game that saves at its
//! usual pace never gets here, and its threads sleep at once.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// For how long the writer looks out for the next group, giving way to any other thread.
const SHORT_WAIT: Duration = Duration::from_micros(150);
/// For how long a lone commit looks out for its answer.
const SHORT_SYNC: Duration = Duration::from_micros(300);
/// How many of the writer's waits in a row must have been short first.
const STREAK: u32 = 4;

/// Only the writer changes the counts.
#[derive(Default)]
pub(super) struct Vigil {
    short_waits: AtomicU32,
    /// Those that ended with a single commit, as they do if the caller waits for each.
    lone_commits: AtomicU32,
}

impl Vigil {
    /// Returns what `sleep_until_there` does, which need not sleep once `is_there`.
    pub(super) fn next_group<T>(
        &self,
        is_there: impl Fn() -> bool,
        sleep_until_there: impl FnOnce() -> Option<Vec<T>>,
    ) -> Option<Vec<T>> {
        let start = Instant::now();
        while is_a_streak(&self.short_waits) && !is_there() && start.elapsed() < SHORT_WAIT {
            thread::yield_now();
        }
        let group = sleep_until_there()?;
        let was_short = start.elapsed() < SHORT_WAIT;
        count(&self.short_waits, was_short);
        count(&self.lone_commits, was_short && group.len() == 1);
        Some(group)
    }

    /// Stays awake for a moment if a lone commit is about to be answered. Other tasks run meanwhile.
    pub(super) async fn watch_for(&self, is_answered: impl Fn() -> bool) {
        if is_a_streak(&self.lone_commits) {
            let start = Instant::now();
            while !is_answered() && start.elapsed() < SHORT_SYNC {
                thread::yield_now();
                tokio::task::yield_now().await;
            }
        }
    }
}

fn is_a_streak(counter: &AtomicU32) -> bool {
    counter.load(Ordering::Relaxed) >= STREAK
}

fn count(counter: &AtomicU32, goes_on: bool) {
    let next = if goes_on { STREAK.min(counter.load(Ordering::Relaxed) + 1) } else { 0 };
    counter.store(next, Ordering::Relaxed);
}
