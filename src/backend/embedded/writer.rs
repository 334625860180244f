//! Writes the log: appends each group, syncs it, and hands it over.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::MutexGuard;

use super::Engine;
use super::gate::Submitted;
use super::log::{Appender, Location, Position, Purpose, RecordBytes};
use super::publish::Written;
use crate::error::{ErrorKind, Result};

impl Engine {
    pub(super) fn write(self: &Arc<Self>, commits: Vec<Submitted>) {
        let mut appender = self.appender.lock();
        let segment = appender.end().segment;
        let outcome = self.append(&mut appender, &commits, Purpose::Ordinary);
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::DiskFull) {
            if appender.end().segment != segment {
                self.chores.wake();
            }
            return self.hand_over(Written { commits, outcome });
        }

        self.chores.note_full_disk();
        let (make_room, commits): (Vec<_>, _) =
            commits.into_iter().partition(|commit| commit.staged.purpose() == Purpose::MakesRoom);
        self.hand_over(Written { commits, outcome });
        if !make_room.is_empty() {
            let _loan = self.space.lend();
            let outcome = self.append(&mut appender, &make_room, Purpose::MakesRoom);
            self.hand_over(Written { commits: make_room, outcome });
        }
    }

    fn append(
        &self,
        appender: &mut Appender,
        commits: &[Submitted],
        purpose: Purpose,
    ) -> Result<(Vec<Location>, Position)> {
        let records = commits.iter().flat_map(|commit| &commit.staged.records);
        let bytes: Vec<_> =
            records.map(|record| RecordBytes { meta: &record.meta, body: &record.body }).collect();
        let appended = appender.append(&bytes, purpose);
        match &appended {
            Ok(_) => self.doubt.clear(),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => self.doubt.add(commits),
            Err(_) => {}
        }
        Ok((appended?, appender.end()))
    }

    /// Stops the log from growing, and lets the index catch up with it.
    pub(super) fn hold_log(&self) -> MutexGuard<'_, Appender> {
        let appender = self.appender.lock();
        self.publish_waiting();
        self.index.publish([], appender.end());
        appender
    }

    pub(super) fn checkpoint_is_due(&self) -> bool {
        // It would take the room that compaction needs.
        self.index.checkpoint_is_due() && !self.space.is_lent()
    }

    /// The writer's thread, until the gate closes.
    pub(super) fn keep_writing(self: &Arc<Self>) {
        let mut checkpoint: Option<JoinHandle<()>> = None;

        loop {
            if checkpoint.as_ref().is_none_or(JoinHandle::is_finished) && self.checkpoint_is_due() {
                let engine = self.clone();
                let thread = thread::Builder::new().name("playervault-index".into());
                // If no thread can be had, the next group tries again.
                checkpoint = thread.spawn(move || engine.index.checkpoint()).ok();
            }
            let next = self.vigil.next_group(|| self.gate.has_waiting(), || self.gate.next_group());
            let Some(group) = next else { break };
            self.write(group);
        }
        let _ = checkpoint.map(JoinHandle::join);
    }

    /// Closes the files, once nothing else runs.
    pub(super) fn finish(&self) {
        let mut appender = self.hold_log();
        if let Err(error) = self.space.even_if_full(|| appender.close()) {
            tracing::warn!(%error, "the log was not closed cleanly; the next open will recover it");
        }
        self.index.close(appender.end());
    }
}
