//! A commit as its caller goes through it: claim the keys, stage, and wait for the writer.

use super::{Engine, stage};
use crate::backend::{Commit, Pace, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Barriers};

impl Engine {
    pub(super) async fn commit(&self, commit: &Commit) -> Result<Verdict> {
        let claim = self.gate.claim(commit).await?;
        let staged = match stage::stage(self, commit)? {
            // That too tells of the keys.
            stage::Outcome::Decided(verdict) => {
                let is_read =
                    |key: &Address| commit.writes.iter().any(|write| write.address == *key);
                return self.rule_out_doubt(is_read).map(|()| verdict);
            }
            stage::Outcome::ToWrite(staged) => staged,
        };
        let (written, call_for_writer) = claim.submit(staged)?;
        if commit.pace == Pace::Batched {
            // Lets the rest of the burst reach the gate first.
            tokio::task::yield_now().await;
        }
        drop(call_for_writer);
        self.vigil.watch_for(|| !written.is_empty()).await;
        let stopped = |_| Error::new(ErrorKind::OutcomeUnknown, "the log writer stopped");
        written.await.map_err(stopped)?.accept().map(Verdict::Applied)
    }

    /// The caller holds a claim, so no change of the barriers is under way but its own.
    pub(super) fn check_barriers(&self, commit: &Commit, now: Time) -> Result<()> {
        if commit.changes_barriers() {
            *self.barriers.lock() = None;
        } else if commit.is_guarded() {
            let mut known = self.barriers.lock();
            if known.is_none() {
                let entry = self.read_entry(&Barriers::address())?;
                *known = Some(Barriers::decode(entry.map(|entry| entry.value).as_deref())?);
            }
            return known.iter().try_for_each(|barriers| commit.check_against(barriers, now));
        }
        Ok(())
    }
}
