//! Spaces requests evenly.

use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;

use crate::host::Clock;

pub(crate) struct RateLimit {
    gap: Duration,
    /// The uptime at which the next request may go.
    next: Mutex<Duration>,
}

impl RateLimit {
    pub(crate) fn per_second(requests: NonZeroU32) -> Self {
        Self { gap: Duration::from_secs(1) / requests.get(), next: Mutex::default() }
    }

    /// Books the next free moment, and returns it as an uptime.
    pub(crate) fn book(&self, clock: &Clock) -> Duration {
        let mut next = self.next.lock();
        let booked = clock.uptime().max(*next);
        *next = booked.saturating_add(self.gap);
        booked
    }
}
