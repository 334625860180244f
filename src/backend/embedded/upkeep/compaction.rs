//! Moves the old part of the log into the archive, and drops what retention does not keep.
//!
//! It reads only files that no longer change, so commits go on beside it. It replaces one pack at a
//! time, so it needs little room, and a crash loses only the pack that was under way.

use super::audit::{AtHole, Audit};
use super::{Keeper, Pause};
use crate::backend::Compacted;
use crate::error::{ErrorKind, Result};
use crate::record::Patterns;

/// A pass takes at most this share of the free space in log, since saves need room meanwhile.
const SHARE_OF_ROOM: u64 = 4;

impl Keeper {
    /// Compacts all that has been committed.
    pub(in super::super) fn compact(&mut self, pause: Pause<'_>) -> Result<Compacted> {
        self.compact_without(None, pause)
    }

    pub(super) fn compact_without(
        &mut self,
        purged: Option<&Patterns>,
        pause: Pause<'_>,
    ) -> Result<Compacted> {
        let engine = self.engine.clone();
        let size = || engine.space.vault_bytes(engine.appender.lock().sizes());
        let (bytes_before, mut versions_dropped) = (size(), 0);
        let newest = {
            let mut log = engine.hold_log();
            engine.space.even_if_full(|| log.roll())?;
            engine.doubt.clear();
            log.end().segment
        };
        // From here on, the index has every pin but these.
        engine.late_pins.lock().retain(|(address, _)| engine.gate.is_claimed(address));
        let mut audit = Audit::new(AtHole::Stop, Some(&engine.versions.cache), pause);
        loop {
            self.note_time_and_tidy();
            let through = self.what_fits(newest);
            // A key cannot go while the log still has versions that rest on it.
            match self.pass(through, purged.filter(|_| through == newest), &mut audit) {
                Ok(dropped) if through == newest => {
                    versions_dropped += dropped;
                    break;
                }
                Ok(dropped) => versions_dropped += dropped,
                // What can go may sort after the keys that grow. Without the log, none grows.
                Err(error) if error.kind() == ErrorKind::DiskFull => {
                    match self.pass(self.manifest.first_segment(), None, &mut audit)? {
                        0 => return Err(error),
                        dropped => versions_dropped += dropped,
                    }
                }
                Err(error) => return Err(error),
            }
        }
        self.sweep_index(audit.pause)?;

        audit
            .findings
            .losses
            .retain(|loss| purged.is_none_or(|purged| !purged.select(&loss.address)));
        if let Some(loss) = audit.findings.losses.first() {
            tracing::error!(%loss, "compaction met damaged data; `verify` lists all of it");
        }
        Ok(Compacted {
            bytes_before,
            bytes_after: size(),
            versions_dropped,
            met_losses: !audit.findings.losses.is_empty(),
        })
    }

    /// The segment up to which there is room to compact in one pass. That is one segment at least.
    fn what_fits(&self, newest: u32) -> u32 {
        let first = self.manifest.first_segment();
        let mut room = Some(self.engine.space.available() / SHARE_OF_ROOM);
        let too_much = self.engine.segments.ends(first..newest).into_iter().find(|(_, end)| {
            room = room.and_then(|room| room.checked_sub(end.unwrap_or(0).into()));
            room.is_none()
        });
        too_much.map_or(newest, |(number, _)| number.max(first + 1))
    }
}
