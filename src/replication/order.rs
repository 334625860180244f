//! Which of two feeds a mirror should follow.

use serde::{Deserialize, Serialize};

/// A feed's place among all feeds, on any server. Each snapshot has it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    /// Random, for each open vault.
    pub(crate) vault: u64,
    /// A checksum of the record's address.
    pub(crate) record: u32,
    /// The commit that took the session's lock. `None` on default data.
    pub(crate) locked: Option<Moment>,
    /// When the game made the feed, or last restarted it.
    pub(crate) started: Moment,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// By the backend's clock.
    micros: i64,
    /// Rises within a process, even while the clock stands still or goes back.
    count: u64,
}

impl Moment {
    #[cfg(feature = "server")]
    pub(crate) fn at(time: crate::host::Time) -> Self {
        use std::sync::atomic::{AtomicU64, Ordering};
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { micros: time.unix_micros(), count: COUNT.fetch_add(1, Ordering::Relaxed) }
    }
}

impl Place {
    /// The clock decides only where nothing else can, as it may be set back.
    pub(super) fn is_after(&self, other: &Self) -> bool {
        match self.locked.zip(other.locked) {
            // The times of a key's commits rise, whatever the clock does.
            Some((own, others)) if self.record == other.record && own != others => own > others,
            _ if self.vault == other.vault => self.started.count > other.started.count,
            _ => self.started > other.started,
        }
    }
}
