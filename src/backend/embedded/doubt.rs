//! Keeps readers from a key while a failed write to it could still come back.
//!
//! That is so from a failed sync until the next segment's header makes the group void. A reader who
//! saw the old value in between would take the write for lost, and a crash could then apply it.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::Engine;
use super::gate::Submitted;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;

/// It changes only while the appender is locked.
#[derive(Default)]
pub(super) struct Doubt {
    keys: Mutex<foldhash::HashSet<Address>>,
    /// Spares every read that lock.
    any: AtomicBool,
}

impl Doubt {
    pub(super) fn add(&self, commits: &[Submitted]) {
        self.keys.lock().extend(commits.iter().flat_map(|commit| &commit.keys).cloned());
        self.any.store(true, Ordering::Release);
    }

    pub(super) fn is_any(&self) -> bool {
        self.any.load(Ordering::Acquire)
    }

    pub(super) fn clear(&self) {
        if self.any.swap(false, Ordering::AcqRel) {
            self.keys.lock().clear();
        }
    }
}

impl Engine {
    /// Fails if a key that `is_read` is in doubt, and the doubt cannot be ended now.
    pub(super) fn rule_out_doubt(&self, is_read: impl Fn(&Address) -> bool) -> Result<()> {
        if !self.doubt.is_any() || !self.doubt.keys.lock().iter().any(is_read) {
            return Ok(());
        }
        let in_doubt = |why: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Unavailable,
                format_args!("a failed write is still in doubt: {why}"),
            )
        };
        // The writer may be waiting for a failing disk, and other requests need this thread.
        let mut appender = self.appender.try_lock().ok_or_else(|| in_doubt(&"the log is busy"))?;
        self.space.even_if_full(|| appender.resume()).map_err(|error| in_doubt(&error))?;
        self.doubt.clear();
        Ok(())
    }
}
