//! One key's rate limit: a token bucket that can go into debt, as a reply's size is known only afterwards.

use std::num::NonZeroU32;
use std::time::Instant;

use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderName, StatusCode};
use axum::response::Response;

use crate::server::http::Refusal;

const LIMIT: HeaderName = HeaderName::from_static("x-ratelimit-limit");
const REMAINING: HeaderName = HeaderName::from_static("x-ratelimit-remaining");
const RESET: HeaderName = HeaderName::from_static("x-ratelimit-reset");
/// So many bytes cost as much as one more request.
pub(super) const BYTES_OF_A_REQUEST: u64 = 64 << 10;

pub(super) struct Allowance {
    /// Also the most that can be saved up.
    per_second: u32,
    balance: f64,
    as_of: Instant,
}

impl Allowance {
    pub(super) fn new(per_second: NonZeroU32, now: Instant) -> Self {
        Self { per_second: per_second.get(), balance: per_second.get().into(), as_of: now }
    }

    pub(super) fn admit(&mut self, now: Instant) -> Result<(), Refusal> {
        self.refill(now);
        if self.balance < 1.0 {
            return Err(self.refusal());
        }
        self.balance -= 1.0;
        Ok(())
    }

    pub(super) fn charge(&mut self, bytes: u64) {
        self.balance -= (bytes / BYTES_OF_A_REQUEST) as f64;
    }

    /// Charges `cost` more to a request that has paid `paid`, and stops it if the others have left a debt.
    /// Its own does not count, so that the largest request can be made at the lowest rate.
    pub(super) fn go_on(&mut self, paid: u64, cost: u64, now: Instant) -> Result<(), Refusal> {
        self.refill(now);
        let may_go_on = self.balance + paid as f64 >= 0.0;
        self.balance -= cost as f64;
        if may_go_on { Ok(()) } else { Err(self.refusal()) }
    }

    pub(super) fn describe(&mut self, response: &mut Response) {
        let rate = f64::from(self.per_second);
        let seconds_until = |balance: f64| ((balance - self.balance) / rate).ceil() as u64;
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(RETRY_AFTER, seconds_until(1.0).max(1).into());
        }
        let headers = response.headers_mut();
        headers.insert(LIMIT, self.per_second.into());
        headers.insert(REMAINING, (self.balance as u64).into());
        headers.insert(RESET, seconds_until(rate).into());
    }

    fn refusal(&self) -> Refusal {
        let rate = self.per_second;
        let message = format_args!("this key is over its limit of {rate} requests a second");
        Refusal::new(StatusCode::TOO_MANY_REQUESTS, message)
    }

    fn refill(&mut self, now: Instant) {
        let (rate, passed) = (f64::from(self.per_second), now.duration_since(self.as_of));
        self.balance = rate.min(self.balance + rate * passed.as_secs_f64());
        self.as_of = self.as_of.max(now);
    }
}

#[cfg(test)]
mod tests {
    use std::iter;
    use std::time::Duration;

    use super::*;

    #[test]
    fn it_refills_at_its_rate_and_bytes_put_it_in_debt() {
        let start = Instant::now();
        let mut allowance = Allowance::new(10.try_into().unwrap(), start);
        let admitted_at = |allowance: &mut Allowance, millis| {
            let now = start + Duration::from_millis(millis);
            iter::from_fn(|| allowance.admit(now).ok()).count()
        };
        assert_eq!(admitted_at(&mut allowance, 0), 10);
        assert_eq!(admitted_at(&mut allowance, 500), 5);
        assert_eq!(admitted_at(&mut allowance, 60_000), 10);
        allowance.charge(20 << 16);
        assert_eq!(admitted_at(&mut allowance, 62_000), 0);
        assert_eq!(admitted_at(&mut allowance, 62_500), 5);
    }

    #[test]
    fn a_request_goes_on_in_its_own_debt_but_not_in_that_of_another() {
        let now = Instant::now();
        let mut allowance = Allowance::new(10.try_into().unwrap(), now);
        assert!((0..100).all(|paid| allowance.go_on(paid, 1, now).is_ok()));
        assert!(allowance.go_on(0, 1, now).is_err());
    }
}
