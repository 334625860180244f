//! Waits that fail the test where a plain one would hang it.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

use playervault::{Error, Pending};

/// The time after which something counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        sleep((started.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(25)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub trait Finish<T: Debug, E: Debug>: Sized {
    fn outcome(self) -> Result<T, E>;

    #[track_caller]
    fn done(self) -> T {
        self.outcome().unwrap()
    }
}

impl<T: Debug, E: Debug + From<Error>> Finish<T, E> for Pending<T, E> {
    #[track_caller]
    fn outcome(mut self) -> Result<T, E> {
        wait_for("the request finishes", || self.try_take())
    }
}
