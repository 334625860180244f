//! Keeps the writer awake between groups that follow each other closely.
//!
//! Waking a thread on an idle core takes a good part of a fast disk's sync. A game that saves at its
//! usual pace never gets here: its writer sleeps at once.

use std::thread;
use std::time::{Duration, Instant};

/// For how long the writer looks out for the next group, giving way to any other thread.
const SHORT_WAIT: Duration = Duration::from_micros(150);
/// How many waits in a row must have been short first.
const STREAK: u32 = 4;

#[derive(Default)]
pub(super) struct Vigil {
    short_waits: u32,
}

impl Vigil {
    /// Returns what `sleep_until_there` does, which need not sleep once `is_there`.
    pub(super) fn wait<T>(
        &mut self,
        is_there: impl Fn() -> bool,
        sleep_until_there: impl FnOnce() -> T,
    ) -> T {
        let start = Instant::now();
        while self.short_waits >= STREAK && !is_there() && start.elapsed() < SHORT_WAIT {
            thread::yield_now();
        }
        let found = sleep_until_there();
        // With room for the waking itself.
        let was_short = start.elapsed() < 2 * SHORT_WAIT;
        self.short_waits = if was_short { self.short_waits.saturating_add(1) } else { 0 };
        found
    }
}
