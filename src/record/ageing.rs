//! How old a version is, when the wall clock cannot be trusted.
//!
//! A wrong clock must not expire history. So when it moves on by more than a day that we did not
//! see pass, the excess does not count for a week. That gives an operator time to correct it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::host::Time;

const BELIEVED_GAP: Duration = Duration::from_secs(24 * 60 * 60);
const DOUBTED_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ageing {
    /// The wall clock at the last look.
    now: Time,
    doubted: Vec<Jump>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Jump {
    landed: Time,
    length: Duration,
}

impl Ageing {
    /// Looks at the wall clock. Since the last look, `seen_passing` is known to have gone by.
    pub(crate) fn observe(&mut self, now: Time, seen_passing: Duration) {
        let length = now.since(self.now + seen_passing + BELIEVED_GAP);
        if !length.is_zero() {
            self.doubted.push(Jump { landed: now - seen_passing, length });
        }
        self.now = now;
        // A jump that lies in the future has been corrected.
        let is_doubted = |jump: &Jump| jump.landed <= now && self.age(jump.landed) < DOUBTED_FOR;
        self.doubted = self.doubted.iter().copied().filter(is_doubted).collect();
    }

    pub(crate) fn now(&self) -> Time {
        self.now
    }

    /// The time since `then`, without the jumps that are in doubt.
    pub(crate) fn age(&self, then: Time) -> Duration {
        (self.doubted.iter().filter(|jump| then < jump.landed))
            .fold(self.now.since(then), |age, jump| age.saturating_sub(jump.length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = BELIEVED_GAP;
    const START: Time = Time::from_unix_micros(1 << 50);

    fn started() -> Ageing {
        let mut ageing = Ageing::default();
        ageing.observe(START, Duration::ZERO);
        ageing
    }

    #[test]
    fn time_that_was_seen_passing_counts_at_once() {
        let mut ageing = started();
        ageing.observe(START + 90 * DAY, 90 * DAY);
        assert_eq!(ageing.age(START), 90 * DAY);
    }

    #[test]
    fn a_jump_counts_as_a_day_until_it_has_stood_for_a_week() {
        let (mut ageing, landed) = (started(), START + 400 * DAY);
        for _ in 0..50 {
            ageing.observe(landed, Duration::ZERO);
        }
        assert_eq!(ageing.age(START), DAY);
        ageing.observe(landed + 6 * DAY, 6 * DAY);
        assert_eq!([ageing.age(START), ageing.age(landed)], [7 * DAY, 6 * DAY]);
        ageing.observe(landed + 7 * DAY, DAY);
        assert_eq!(ageing.age(START), 407 * DAY);
    }

    #[test]
    fn a_second_jump_does_not_make_the_first_count() {
        let mut ageing = started();
        ageing.observe(START + 400 * DAY, Duration::ZERO);
        ageing.observe(START + 800 * DAY, Duration::ZERO);
        assert_eq!(ageing.age(START), 2 * DAY);
    }

    #[test]
    fn a_corrected_jump_is_forgotten() {
        let mut ageing = started();
        ageing.observe(START + 400 * DAY, Duration::ZERO);
        ageing.observe(START + 2 * DAY, 2 * DAY);
        assert_eq!(ageing.age(START), 2 * DAY);
    }
}
