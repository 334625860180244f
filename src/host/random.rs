//! The one source of ids, salts and jitter.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use uuid::Uuid;

#[derive(Clone)]
pub(crate) struct Random(Arc<Mutex<fastrand::Rng>>);

impl Random {
    pub(crate) fn from_seed(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(fastrand::Rng::with_seed(seed))))
    }

    pub(crate) fn from_entropy() -> Self {
        let (high, low) = Uuid::new_v4().as_u64_pair();
        Self::from_seed(high ^ low)
    }

    /// Unique, but no secret.
    pub(crate) fn id(&self) -> Uuid {
        uuid::Builder::from_random_bytes(self.0.lock().u128(..).to_le_bytes()).into_uuid()
    }

    pub(crate) fn number(&self) -> u32 {
        self.0.lock().u32(..)
    }

    /// A duration from zero to `most`.
    pub(crate) fn up_to(&self, most: Duration) -> Duration {
        Duration::from_micros(
            self.0.lock().u64(..=u64::try_from(most.as_micros()).unwrap_or(u64::MAX)),
        )
    }
}
