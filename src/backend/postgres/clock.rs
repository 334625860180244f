//! The database's time, by which all servers stamp versions and let leases lapse.

use std::time::Duration;

use parking_lot::Mutex;

use crate::host::{Clock, Time};

/// It runs on this process's uptime, and is moved only when a reply proves it wrong.
pub(super) struct ServerClock {
    local: Clock,
    at_uptime_zero: Mutex<Time>,
}

impl ServerClock {
    pub(super) fn new(local: Clock) -> Self {
        Self { at_uptime_zero: Mutex::new(local.now() - local.uptime()), local }
    }

    pub(super) fn now(&self) -> Time {
        match &self.local {
            // A test's clock stands for the database's too.
            Clock::Manual(clock) => clock.now(),
            Clock::System { .. } => *self.at_uptime_zero.lock() + self.uptime(),
        }
    }

    pub(super) fn uptime(&self) -> Duration {
        self.local.uptime()
    }

    /// The database's clock showed `micros` at some moment since the uptime `asked`.
    pub(super) fn correct(&self, asked: Duration, micros: i64) {
        let shown = Time::from_unix_micros(micros);
        let mut origin = self.at_uptime_zero.lock();
        *origin = (*origin).min(shown - asked).max(shown - self.uptime());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_database_whose_clock_is_far_from_ours() {
        let (clock, hour) = (ServerClock::new(Clock::system()), Duration::from_secs(3600));
        let ours = clock.now();
        for theirs in [ours + hour, ours - hour] {
            let asked = clock.uptime();
            clock.correct(asked, theirs.unix_micros());
            let now = clock.now();
            assert!(now.distance(theirs) <= clock.uptime() - asked + Duration::from_micros(2));
        }
    }
}
