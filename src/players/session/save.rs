//! Saving.
//!
//! Every save runs in the key's turn and takes its snapshot only then. So an older snapshot never
//! follows a newer one, and queued saves that a later change has not reached find nothing to do.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::data::Data;
use super::state::SessionState;
use crate::backend::{Applied, Content, Fetch, NewVersion, Pace, is_full_copy_due};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::players::EventKind;
use crate::record::{Annotations, Cause, LedgerPosition, LockChange, LockId, Revision, UserId};
use crate::store::locks::Access;
use crate::store::requests::{Class, Conflicts, FailureListener, Turn};
use crate::store::{Operation, Pending};

/// A session's lock, and what it knows of the stored record.
#[derive(Clone)]
pub(super) struct Hold {
    pub(super) lock: LockId,
    /// `None` after a failed save, whose outcome may be unknown.
    pub(super) revision: Option<Revision>,
    /// When the join was asked for.
    pub(super) joined: Time,
    pub(super) saved_ledger: LedgerPosition,
    /// The user ids to store, if the record does not name this player yet.
    pub(super) new_user_ids: Option<Vec<UserId>>,
}

impl Hold {
    pub(super) fn tag(&self, mut version: NewVersion) -> Arc<NewVersion> {
        version.annotations.user_ids = self.new_user_ids.clone();
        version.into()
    }
}

/// The data at one moment, as a version to write.
pub(super) struct Snapshot {
    pub(super) version: NewVersion,
    pub(super) covers: Covered,
}

/// What an attempt to save came to.
#[derive(PartialEq)]
enum Progress {
    Saved,
    /// A trade that is further back in the key's queue has to go first.
    BehindATrade,
}

/// What is durable once a snapshot is.
#[derive(Clone)]
pub(super) struct Covered {
    uptime: Duration,
    changes: u64,
    ledger: LedgerPosition,
    /// Counted from the session's start.
    entries: usize,
    is_migration: bool,
    is_amendment: bool,
}

impl FailureListener for SessionState {
    fn attempt_failed(&self, error: &Error) {
        let error = self.named(error.clone());
        tracing::warn!(%error, "a player was not saved");
        self.status.send_modify(|status| {
            status.save_error = Some(error.clone());
            self.emit([EventKind::SaveFailed(error)]);
        });
    }
}

impl SessionState {
    pub(in crate::players) fn save_now(self: &Arc<Self>) -> Pending<()> {
        let end = self.status().end.clone();
        if let Some(end) = end {
            return Pending::ready(end.and_then(|()| self.require_loaded()));
        }
        let state = self.clone();
        self.queue(
            Class::Normal,
            |mut turn| async move { state.save(&mut turn, Cause::Save).await },
        )
    }

    pub(in crate::players) fn autosave(self: &Arc<Self>) {
        /// Lets the next autosave be queued, however this one ends.
        struct Queued(Arc<SessionState>);
        impl Drop for Queued {
            fn drop(&mut self) {
                self.0.autosave_queued.store(false, Ordering::Release);
            }
        }
        if self.status().frozen || self.autosave_queued.swap(true, Ordering::AcqRel) {
            return;
        }
        let queued = Queued(self.clone());
        // Failures reach the game as events.
        drop(self.queue(Class::Normal, |mut turn| async move {
            turn.pace = Pace::Batched;
            let Queued(state) = &queued;
            state.save(&mut turn, Cause::Autosave).await
        }));
    }

    /// Makes the data durable. With `Cause::Leave` it also unlocks. A lost lock ends the session.
    pub(super) async fn save(self: &Arc<Self>, turn: &mut Turn, cause: Cause) -> Result<()> {
        let wanted = self.changes.load(Ordering::Acquire);
        loop {
            let Some(mut hold) = self.hold.lock().clone() else {
                return self
                    .require_loaded()
                    .and_then(|()| self.status().end.clone().unwrap_or(Ok(())));
            };
            if cause != Cause::Leave && self.saved_changes.load(Ordering::Acquire) >= wanted {
                return self.require_loaded();
            }
            turn.listener = Some(self.clone());
            let stopwatch = turn.client.stopwatch(Operation::Save);
            let outcome =
                self.write(turn, &mut hold, cause).await.map_err(|error| self.named(error));
            if outcome != Ok(Progress::BehindATrade) {
                turn.client.stop(stopwatch, outcome.as_ref().err().map(Error::kind));
            }
            let has_left = cause == Cause::Leave && outcome == Ok(Progress::Saved);
            *self.hold.lock() = Some(hold).filter(|_| !has_left);
            match outcome {
                Ok(Progress::Saved) => return Ok(()),
                Ok(Progress::BehindATrade) => turn.step_aside(async {}).await?,
                Err(lost) if lost.kind() == ErrorKind::LockLost => {
                    self.status.send_modify(|status| status.save_error = Some(lost.clone()));
                    self.between_transactions(|| self.end(Err(lost.clone()))).await;
                    return Err(lost);
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn write(&self, turn: &Turn, hold: &mut Hold, cause: Cause) -> Result<Progress> {
        let then = if cause == Cause::Leave { LockChange::Clear } else { LockChange::Keep };
        let access = Access::Holder { id: hold.lock, then };
        let mut conflicts = Conflicts::default();
        loop {
            let revision = self.stored_revision(turn, &access, hold.revision).await?;
            let snapshot = |data: &mut Data| {
                // Until a snapshot is known to be saved, the next cannot rest on it.
                let can_splice = || self.can_splice.swap(false, Ordering::AcqRel);
                let wants_splices = !self.is_better_sent_whole(data);
                self.has_unsaved_changes()
                    .then(|| self.snapshot(data, cause, can_splice() && wants_splices))
            };
            let unless_trading = |data: &mut Data| (data.open_trades == 0).then(|| snapshot(data));
            let taken = self.between_transactions(|| self.with_data(unless_trading)).await;
            let Some(snapshot) = taken.unwrap_or(Some(None)) else {
                return Ok(Progress::BehindATrade);
            };
            let (version, covers) =
                snapshot.map(|Snapshot { version, covers }| (hold.tag(version), covers)).unzip();
            let is_spliced = version
                .as_ref()
                .is_some_and(|version| matches!(version.content, Content::Splices(_)));
            hold.revision = None;
            match turn.commit(vec![access.write(&self.address, Some(revision), version)]).await {
                Ok(Some(applied)) => {
                    self.note_written(hold, &applied);
                    if let Some((covers, version)) = covers.zip(applied.versions.first()) {
                        self.can_splice.store(true, Ordering::Release);
                        self.note_durable(hold, covers, *version).await;
                    }
                    return Ok(Progress::Saved);
                }
                Ok(None) => conflicts.count()?,
                // The stored value is damaged, and the whole value replaces it.
                Err(error) if is_spliced && error.kind() == ErrorKind::Corrupt => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The backend would have to read every delta since its last full copy to make the next one.
    fn is_better_sent_whole(&self, data: &Data) -> bool {
        /// Copying more would keep the game from its player for too long.
        const LARGEST: usize = 256 << 10;
        let (size, saved) = (data.tree.size(), self.saved_version.load(Ordering::Acquire));
        size <= LARGEST && is_full_copy_due(&self.address, saved, size)
    }

    pub(super) async fn stored_revision(
        &self,
        turn: &Turn,
        access: &Access,
        known: Option<Revision>,
    ) -> Result<Revision> {
        match known {
            Some(revision) => Ok(revision),
            None => Ok(Box::pin(access.read(turn, &self.address, Fetch::InfoOnly)).await?.revision),
        }
    }

    pub(super) fn snapshot(&self, data: &mut Data, cause: Cause, can_splice: bool) -> Snapshot {
        let splices = data.tree.take_splices();
        let content = if can_splice {
            Content::Splices(splices)
        } else {
            Content::Full(data.tree.document())
        };
        let mut annotations = Annotations {
            ledger: Some(data.ledger.clone()),
            schema: Some(self.roster.schema()),
            ..data.amended.as_deref().cloned().unwrap_or_default()
        };
        let causes = [
            (cause, true),
            (Cause::Purchase, !data.unsaved.is_empty()),
            (Cause::Migration, data.is_migrated),
        ];
        causes
            .into_iter()
            .filter(|(_, holds)| *holds)
            .for_each(|(cause, _)| annotations.causes |= cause);
        let covers = Covered {
            uptime: self.roster.client.host.clock.uptime(),
            changes: self.changes.load(Ordering::Acquire),
            ledger: data.ledger.clone(),
            entries: if data.unsaved.is_empty() {
                0
            } else {
                data.saved_count + data.unsaved.len()
            },
            is_migration: data.is_migrated,
            is_amendment: data.amended.is_some(),
        };
        Snapshot { version: NewVersion { content, annotations }, covers }
    }

    pub(super) fn note_written(&self, hold: &mut Hold, applied: &Applied) {
        hold.revision = Some(applied.revision);
        self.status.send_if_modified(|status| status.save_error.take().is_some());
    }

    pub(super) async fn note_durable(&self, hold: &mut Hold, covers: Covered, version: u64) {
        (hold.saved_ledger, hold.new_user_ids) = (covers.ledger, None);
        self.saved_version.store(version, Ordering::Release);
        self.note_saved_until(covers.uptime);
        self.saved_changes.store(covers.changes, Ordering::Release);
        let mut delivered = Vec::new();
        if covers.entries > 0 || covers.is_migration || covers.is_amendment {
            let take = |data: &mut Data| {
                let count = covers.entries.saturating_sub(data.saved_count);
                delivered.extend(data.unsaved.drain(..count).filter_map(|entry| entry.delivered));
                (data.saved_count, data.is_migrated) = (data.saved_count + count, false);
                data.amended.take_if(|_| covers.is_amendment);
            };
            let _ = self.between_transactions(|| self.with_data(take)).await;
        }
        let delivered =
            delivered.into_iter().map(|receipt| EventKind::Delivered(Box::new(receipt)));
        self.emit([EventKind::Saved(version)].into_iter().chain(delivered));
    }
}
