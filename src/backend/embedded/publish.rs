//! Shows synced groups to readers, and then acknowledges their commits.
//!
//! This is done by the thread of a group's first commit and not by the writer. The index and the
//! cache then stay with the core that stages commits, and the writer is free for the next sync.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Engine;
use super::gate::Submitted;
use super::head::{Head, RecordHead};
use super::index::Durable;
use super::log::{Location, Position};
use super::logged::Change;
use super::stage::StagedRecord;
use crate::backend::Applied;
use crate::backend::watchers::Topic;
use crate::error::Result;
use crate::record::{LockChange, Reserved};

/// A group that the writer is done with.
pub(super) struct Written {
    pub(super) commits: Vec<Submitted>,
    /// Where its records are and where the log ends after them, or why it was not written.
    pub(super) outcome: Result<(Vec<Location>, Position)>,
}

#[derive(Default)]
pub(super) struct Publisher {
    waiting: Mutex<VecDeque<Written>>,
    /// Keeps groups in log order, so that the index always covers a prefix of the log.
    publishing: Mutex<()>,
}

/// What a commit is told.
pub(super) struct Answer {
    outcome: Result<Applied>,
    duty: Option<Duty>,
}

/// Publishes when it is dropped, so that it happens even if its commit's caller has gone.
struct Duty(Arc<Engine>);

impl Drop for Duty {
    fn drop(&mut self) {
        self.0.publish_waiting();
    }
}

impl Answer {
    pub(super) fn accept(self) -> Result<Applied> {
        drop(self.duty);
        self.outcome
    }
}

impl Written {
    /// Takes the means to answer commit `index`, unless it has been answered.
    fn answer(&mut self, index: usize, duty: Option<Duty>) -> Option<impl FnOnce() + use<>> {
        let commit = self.commits.get_mut(index)?;
        let reply = commit.reply.take()?;
        let outcome =
            self.outcome.as_ref().map(|_| commit.staged.applied.clone()).map_err(Clone::clone);
        // A commit stands whether or not anyone still waits for it.
        Some(move || drop(reply.send(Answer { outcome, duty })))
    }
}

fn takes_the_lock(record: &StagedRecord) -> bool {
    matches!(
        (&record.old, &record.logged.change),
        (
            Some(Head::Record(RecordHead { lock: None, .. })),
            Change::Record { lock: LockChange::Set(_), .. }
        )
    )
}

impl Engine {
    /// Called by the writer. It wakes one thread for the whole group.
    pub(super) fn hand_over(self: &Arc<Self>, mut group: Written) {
        let wake_first = group.answer(0, Some(Duty(self.clone())));
        self.publisher.waiting.lock().push_back(group);
        wake_first.into_iter().for_each(|wake| wake());
    }

    /// When this returns, every group that had been handed over is visible.
    pub(super) fn publish_waiting(&self) {
        let _in_order = self.publisher.publishing.lock();
        let next = || self.publisher.waiting.lock().pop_front();
        while let Some(mut group) = next() {
            if let Ok((locations, end)) = &group.outcome {
                let records =
                    group.commits.iter_mut().flat_map(|commit| commit.staged.records.drain(..));
                let mut topics = Vec::new();
                let durable = records.zip(locations).map(|(record, &location)| {
                    if let Some(version) = record.logged.version() {
                        self.versions.cache.note_written(
                            &record.logged.address,
                            location,
                            version.form,
                            record.value,
                        );
                    } else if takes_the_lock(&record) {
                        // Its holder keeps the value, and the memory is free for the next one when it leaves.
                        self.versions.cache.evict(&record.logged.address);
                    }
                    let is_watched = match record.logged.change {
                        Change::Record { lock: LockChange::Clear, .. } => true,
                        Change::PutEntry { .. } => record.logged.address.is_in(Reserved::Mail),
                        _ => false,
                    };
                    if is_watched {
                        topics.push(Topic::of(&record.logged.address));
                    }
                    Durable { logged: record.logged, old: record.old, location }
                });
                self.index.publish(durable, *end);
                topics.into_iter().for_each(|topic| self.watchers.wake(topic));
            }
            self.gate.release(group.commits.iter().flat_map(|commit| &commit.keys));
            (0..group.commits.len())
                .filter_map(|index| group.answer(index, None))
                .for_each(|wake| wake());
        }
    }
}
