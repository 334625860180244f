//! Removes keys from every file: a compaction of the whole log that leaves them out.
//!
//! A key goes with the pack that would have held it, so after a crash it is whole or gone. Its old
//! bytes stay until the last pack is in place.

use std::sync::atomic::Ordering;

use super::super::Engine;
use super::super::archive::{Archive, pack_id};
use super::super::disk::{UNFINISHED, io_error};
use super::super::head::{Head, RecordHead};
use super::super::index::Purged;
use super::super::log::SEGMENTS;
use super::{Keeper, Pause};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Patterns, Revision};

/// How a purge makes a pack differ from the index.
pub(super) enum Omission {
    /// The key is left out. It had this revision.
    Key(Revision),
    /// Some of its versions lost a link.
    Links,
}

impl Keeper {
    pub(in super::super) fn purge(&mut self, patterns: &Patterns, pause: Pause<'_>) -> Result<()> {
        let engine = self.engine.clone();
        let rewritten = engine.index.stop_saving().and_then(|()| {
            self.compact_without(Some(patterns), pause)?;
            self.delete_leftovers()
        });
        engine.late_pins.lock().retain(|(address, _)| !patterns.select(address));
        // An index that was saved before its manifest would lack keys that a crash brings back.
        if self.tidy().is_ok() {
            engine.index.resume_saving();
        }
        rewritten
    }

    /// Compaction only warns of a file that it cannot delete, and lets a power cut bring one back.
    fn delete_leftovers(&self) -> Result<()> {
        let is_leftover = |name: &&String| {
            name.starts_with(UNFINISHED)
                || SEGMENTS.number(name).is_some_and(|n| n < self.manifest.first_segment())
                || pack_id(name).is_some_and(|id| !self.manifest.has_pack(id))
        };
        let disk = &*self.engine.disk;
        let removed = {
            // The log too makes its files under unfinished names.
            let _log = self.engine.hold_log();
            disk.names()?.iter().filter(is_leftover).try_for_each(|name| disk.remove(name))
        };
        removed.and_then(|()| disk.sync()).map_err(|error| io_error("cannot delete a file", &error))
    }
}

impl Engine {
    /// Brings the index in line with `archive`, or changes nothing and fails. No commit may be
    /// staged or published meanwhile.
    pub(super) fn omit_from_index(
        &self,
        omissions: &[(Address, Omission)],
        patterns: &Patterns,
        archive: &Archive,
    ) -> Result<()> {
        let mut changes = Vec::new();
        for (address, omission) in omissions {
            let Some(head) = self.index.get(address)? else { continue };
            let is_record = matches!(head, Head::Record(_));
            let change = match omission {
                Omission::Key(revision) if head.revision() == *revision => Purged::Removed(head),
                // Its newer versions rest on those that would go.
                Omission::Key(_) if is_record => return Err(written_meanwhile()),
                Omission::Key(_) => continue,
                Omission::Links => match unlinked(head, address, patterns, archive) {
                    Some(head) => Purged::Unlinked(head),
                    None => continue,
                },
            };
            // A commit on its way to the log would publish the head that it saw.
            if is_record && self.gate.is_claimed(address) {
                return Err(written_meanwhile());
            }
            changes.push((address, change));
        }
        self.index.note_purged(changes, Revision(self.last_revision.load(Ordering::Relaxed)));
        let left_out = omissions.iter().filter(|(_, what)| matches!(what, Omission::Key(_)));
        left_out.for_each(|(address, _)| self.versions.cache.forget(address));
        self.versions.links.clear();
        Ok(())
    }
}

/// `None` if the head has nothing to lose.
fn unlinked(mut head: Head, key: &Address, patterns: &Patterns, archive: &Archive) -> Option<Head> {
    let Head::Record(RecordHead { latest: Some(latest), .. }) = &mut head else { return None };
    (archive.covers(key, latest.top.location) && patterns.unlink(&mut latest.info)).then_some(head)
}

fn written_meanwhile() -> Error {
    Error::new(ErrorKind::Busy, "a key was written while it was being purged")
}
