//! Applies an operator's edit inside the session, so that the player stays and no save can undo it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::data::Data;
use super::state::SessionState;
use crate::error::{Error, ErrorKind, Result};
use crate::players::transaction::check_is_a_record;
use crate::record::Cause;
use crate::store::locks::{Amendment, Answer, Envelope};
use crate::store::requests::{Class, Storage, Turn};

enum Applied {
    Yes,
    NoNeed,
    DoesNotFit,
}

impl SessionState {
    /// Only the lock's holder answers. Once it has ended, the sender sees that from the lock.
    pub(in crate::players) fn amend(
        self: &Arc<Self>,
        envelope: Envelope,
        amendment: Arc<Amendment>,
    ) {
        let state = self.clone();
        drop(self.queue(Class::Essential, move |mut turn| async move {
            let holds_it =
                state.hold.lock().as_ref().is_some_and(|hold| hold.lock == envelope.lock);
            // A letter can come twice, and one that did not fit must not apply later.
            if !holds_it || !state.letters_read.lock().insert(envelope.ticket) {
                return Ok(());
            }
            let answer = match state.apply_and_save(&mut turn, amendment).await {
                Err(error) if matches!(error.kind(), ErrorKind::Closed | ErrorKind::LockLost) => {
                    return Ok(());
                }
                outcome => outcome.unwrap_or_else(Answer::Refused),
            };
            let storage = Storage::new(turn.client.clone(), Class::Essential);
            drop(turn);
            envelope.reply(&storage, &state.address, answer).await
        }));
    }

    async fn apply_and_save(
        self: &Arc<Self>,
        turn: &mut Turn,
        amendment: Arc<Amendment>,
    ) -> Result<Answer> {
        // So that the version before the edit undoes it. A retry is racing the game, and must not wait.
        if !amendment.is_retry {
            self.save(turn, Cause::Autosave).await?;
        }
        let (state, redelivers) = (self.clone(), !amendment.redeliver.is_empty());
        let apply = move || state.change(|data| state.apply_amendment(data, &amendment));
        match turn.client.executor.callback("the validator", apply).await?? {
            Applied::NoNeed => Ok(Answer::Unchanged),
            Applied::DoesNotFit => self.save(turn, Cause::Autosave).await.map(|()| Answer::Stale),
            Applied::Yes => {
                self.save(turn, Cause::Admin).await.map_err(|error| match error.kind() {
                    ErrorKind::Closed | ErrorKind::LockLost => error,
                    _ => Error::new(ErrorKind::OutcomeUnknown, error)
                        .about("the session has the edit, and may yet save it"),
                })?;
                if redelivers {
                    self.catch_up();
                }
                Ok(Answer::Saved(self.saved_version.load(Ordering::Acquire)))
            }
        }
    }

    fn apply_amendment(&self, data: &mut Data, amendment: &Amendment) -> Result<Applied> {
        // A job that resumes may ask again before its first edit is saved.
        let job = amendment.stamp.job.as_ref().map(|job| job.id);
        if job.is_some_and(|job| data.jobs.contains(&job)) {
            return Ok(Applied::Yes);
        }
        // A version has room for one edit's stamp.
        if data.amended.is_some() || !amendment.fits(&mut data.tree, self.roster.schema()) {
            return Ok(Applied::DoesNotFit);
        }
        let (before, savepoint) = (data.tree.document(), data.tree.savepoint());
        let changes = amendment.apply(&mut data.tree).and_then(|()| {
            let after = data.tree.document();
            check_is_a_record(&after)?;
            self.roster.validate(&after).map(|()| after != before)
        });
        if !changes.inspect_err(|_| data.tree.roll_back(savepoint))?
            && amendment.redeliver.is_empty()
        {
            data.tree.roll_back(savepoint);
            return Ok(Applied::NoNeed);
        }
        amendment.redeliver.iter().for_each(|number| data.ledger.remove(*number));
        data.jobs.extend(job);
        data.amended = Some(amendment.stamp.clone().into());
        self.announce_changes(data, true);
        Ok(Applied::Yes)
    }
}
