//! Time and chance. Everything else gets them from here, so that a test can control both.

mod clock;
mod random;
mod time;

pub(crate) use clock::Clock;
pub use clock::ManualClock;
pub(crate) use random::Random;
pub use time::Time;

/// The clock and the source of randomness that one vault or backend runs on.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) clock: Clock,
    pub(crate) random: Random,
}

impl Host {
    pub(crate) fn new(clock: Clock) -> Self {
        Self { clock, random: Random::from_entropy() }
    }
}
