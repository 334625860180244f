//! What a purge needs of the index.
//!
//! The log has no record of a purge, so a saved index would bring the keys back after a crash.
//! While one runs, every head is in memory and none is in a file.

use std::io;
use std::sync::Arc;

use super::super::disk::{DiskFile, io_error};
use super::super::head::Head;
use super::{Cold, Index, encode_head, saved};
use crate::error::Result;
use crate::record::{Address, Revision};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Saving {
    #[default]
    Allowed,
    Stopped,
}

/// One key's head, before a purge and after it.
pub(in super::super) enum Purged {
    Removed(Head),
    Unlinked(Head),
}

impl Index {
    /// Takes every head into memory, and deletes the index's files for good.
    pub(in super::super) fn stop_saving(&self) -> Result<()> {
        let mut saving = self.saving.lock();
        *saving = Saving::Stopped;
        let cold = self.state.read().cold.clone().get()?;
        if let Some(cold) = cold {
            let mut all = cold.load()?;
            let mut state = self.state.write();
            all.overlay(&state.recent);
            (state.recent, state.cold) = (all, Cold::NotBuilt);
        }
        let disk = &*self.site.disk;
        let delete = || {
            saved::delete(disk)?;
            self.site.cold.delete()?;
            disk.sync()
        };
        delete().map_err(|error| io_error("cannot delete the index", &error))
    }

    /// Writes the index's files afresh. The manifest must be saved.
    pub(in super::super) fn resume_saving(&self) {
        let (mut saving, mut state) = (self.saving.lock(), self.state.write());
        if matches!(state.cold, Cold::NotBuilt) {
            state.recent.drop_empty();
        }
        *saving = Saving::Allowed;
        drop((saving, state));
        self.checkpoint();
    }

    /// The caller holds the log, so that nothing is published meanwhile.
    pub(in super::super) fn note_purged(
        &self,
        heads: Vec<(&Address, Purged)>,
        last_staged: Revision,
    ) {
        let (state, mut buffer) = (&mut *self.state.write(), Vec::new());
        state.tallies.note_purge(last_staged);
        for (address, purged) in heads {
            let head = match purged {
                Purged::Unlinked(head) => Some(head),
                Purged::Removed(old) => {
                    let latest = old.latest().into_iter();
                    latest.for_each(|latest| state.summary.uncount(address.store(), &latest.info));
                    None
                }
            };
            state.recent.set(address, encode_head(head.as_ref(), &mut buffer));
        }
    }

    /// sled's files, by their paths within the vault.
    pub(in super::super) fn cold_files(&self) -> io::Result<Vec<(String, Arc<dyn DiskFile>)>> {
        let _no_checkpoint = self.saving.lock();
        self.site.cold.files()
    }
}
