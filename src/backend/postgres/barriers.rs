//! The barriers as this process last saw them. A commit that they let pass names their stamp, and is
//! skipped if that has changed.

use std::sync::Arc;

use super::commits::CommitJob;
use super::database::Database;
use super::pool::Seeing;
use crate::backend::{Commit, Fetch};
use crate::error::Result;
use crate::record::Barriers;

#[derive(Default)]
pub(super) struct SeenBarriers {
    pub(super) stamp: i64,
    barriers: Barriers,
}

impl Database {
    /// Reads them again unless those at hand let all of `jobs` pass.
    pub(super) async fn barriers_for(&self, jobs: &[CommitJob]) -> Result<Arc<SeenBarriers>> {
        let mut guarded = jobs.iter().map(|job| &job.question).filter(|commit| commit.is_guarded());
        let Some(first) = guarded.next() else { return Ok(Arc::default()) };
        let known = self.barriers.lock().clone();
        if let Some(known) = known
            && guarded.chain([first]).all(|commit| self.check_barriers(&known, commit).is_ok())
        {
            return Ok(known);
        }
        let wanted = [(&Barriers::address(), Fetch::InfoOnly)];
        let fetched = self.fetch(&wanted, Seeing::Anything).await?.pop().transpose()?;
        let key = fetched.map(|fetched| fetched.key).unwrap_or_default();
        let barriers = Barriers::decode(key.entry(self.now()).map(|entry| entry.value).as_deref())?;
        let seen = Arc::new(SeenBarriers { stamp: key.stamp, barriers });
        Ok(self.barriers.lock().insert(seen).clone())
    }

    pub(super) fn check_barriers(&self, seen: &SeenBarriers, commit: &Commit) -> Result<()> {
        commit.check_against(&seen.barriers, self.now())
    }
}
