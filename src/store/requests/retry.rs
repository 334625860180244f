//! How often and how soon a failed request is tried again.

use std::time::Duration;

use crate::host::Random;

/// Exponential backoff with jitter, for failures that may pass: unavailable storage, a full
/// disk, a lost reply. Later requests to the key wait meanwhile.
///
/// The pause after attempt `n` is `first_delay * 2^(n-1)`, capped at `max_delay`, less a random
/// amount of up to half.
///
/// ```
/// use playervault::{Retry, Vault};
///
/// let impatient = Vault::builder().retry(Retry::default().with_attempts(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retry {
    /// Attempts in all. Default 8, and 1 turns retries off. A player's final save ignores it.
    pub attempts: u32,
    /// Default 100 ms.
    pub first_delay: Duration,
    /// Default 5 s.
    pub max_delay: Duration,
}

impl Retry {
    /// Sets [`attempts`](Self::attempts).
    #[must_use]
    pub fn with_attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// Sets [`first_delay`](Self::first_delay).
    #[must_use]
    pub fn with_first_delay(self, first_delay: Duration) -> Self {
        Self { first_delay, ..self }
    }

    /// Sets [`max_delay`](Self::max_delay).
    #[must_use]
    pub fn with_max_delay(self, max_delay: Duration) -> Self {
        Self { max_delay, ..self }
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 8,
            first_delay: Duration::from_millis(100),
            max_delay: Duration::from_secs(5),
        }
    }
}

/// The pauses of one request.
pub(crate) struct Backoff {
    retry: Retry,
    failures: u32,
}

impl Backoff {
    pub(crate) fn new(retry: Retry) -> Self {
        Self { retry, failures: 0 }
    }

    /// Counts a failure, and returns how long to pause.
    pub(crate) fn next_delay(&mut self, random: &Random) -> Duration {
        let Retry { first_delay, max_delay, .. } = self.retry;
        let full = first_delay.saturating_mul(2u32.saturating_pow(self.failures)).min(max_delay);
        self.failures = self.failures.saturating_add(1);
        let delay = full - random.up_to(full / 2);
        // Whoever goes on past the last attempt must not spin, even with delays of zero.
        if self.is_spent() { delay.max(Duration::from_millis(10)) } else { delay }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.failures >= self.retry.attempts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_cap_with_jitter() {
        let mut firsts = std::collections::HashSet::new();
        for seed in 0..50 {
            let (random, mut backoff) = (Random::from_seed(seed), Backoff::new(Retry::default()));
            for (failure, most_ms) in
                [100, 200, 400, 800, 1600, 3200, 5000, 5000].into_iter().enumerate()
            {
                assert!(!backoff.is_spent());
                let (delay, most) = (backoff.next_delay(&random), Duration::from_millis(most_ms));
                assert!((most / 2..=most).contains(&delay), "{delay:?} after failure {failure}");
                firsts.extend((failure == 0).then_some(delay));
            }
            assert!(backoff.is_spent());
        }
        assert!(firsts.len() > 40);
    }
}
