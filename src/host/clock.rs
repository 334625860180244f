//! The real clock, and one that a test moves by hand.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;

use super::Time;

/// Timers run on uptime, so that a jump of the wall clock does not disturb them.
#[derive(Clone)]
pub(crate) enum Clock {
    System { started: Instant },
    Manual(ManualClock),
}

impl Clock {
    pub(crate) fn system() -> Self {
        Self::System { started: Instant::now() }
    }

    pub(crate) fn now(&self) -> Time {
        match self {
            Self::System { .. } => SystemTime::now().into(),
            Self::Manual(clock) => clock.now(),
        }
    }

    pub(crate) fn uptime(&self) -> Duration {
        match self {
            Self::System { started } => started.elapsed(),
            Self::Manual(clock) => clock.0.borrow().uptime,
        }
    }

    /// The uptime at which `delay` will have passed.
    pub(crate) fn after(&self, delay: Duration) -> Duration {
        self.uptime().saturating_add(delay)
    }

    pub(crate) async fn sleep_until(&self, uptime: Duration) {
        match self {
            Self::System { .. } => {
                let left = uptime.saturating_sub(self.uptime());
                if !left.is_zero() {
                    tokio::time::sleep(left).await;
                }
            }
            Self::Manual(clock) => {
                // This holds the sender, so the wait cannot fail.
                let _ = clock.0.subscribe().wait_for(|reading| reading.uptime >= uptime).await;
            }
        }
    }
}

/// A clock that stands still until you move it. Retries, autosaves, leases, lock expiry and
/// version times all follow it. Clones share one time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<watch::Sender<Reading>>);

#[derive(Debug)]
struct Reading {
    wall: Time,
    uptime: Duration,
}

impl ManualClock {
    /// A clock at 2030-01-01T00:00:00Z.
    pub fn new() -> Self {
        let wall = Time::from_unix_micros(1_893_456_000_000_000);
        Self(Arc::new(watch::Sender::new(Reading { wall, uptime: Duration::ZERO })))
    }

    /// The wall-clock time.
    pub fn now(&self) -> Time {
        self.0.borrow().wall
    }

    /// Lets time pass. The timers that fall due run on the vault's thread, soon after.
    pub fn advance(&self, by: Duration) {
        self.0.send_modify(|reading| {
            reading.wall = reading.wall + by;
            reading.uptime = reading.uptime.saturating_add(by);
        });
    }

    /// Sets the wall clock, forwards or back, as an operator or NTP might. No timer fires.
    pub fn jump_to(&self, time: impl Into<Time>) {
        let time = time.into();
        self.0.send_modify(|reading| reading.wall = time);
    }

    /// Advances by `step` again and again, giving the vault's threads a turn each time, until
    /// `check` returns something. Gives up with `None` after ten seconds of real time.
    #[must_use = "`None` means that the awaited thing never happened"]
    pub fn advance_until<T>(
        &self,
        step: Duration,
        mut check: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(10) {
            if let Some(found) = check() {
                return Some(found);
            }
            self.advance(step);
            std::thread::park_timeout(Duration::from_micros(200));
        }
        None
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}
