//! An erasure's barriers: one for each user, so that any later run for that user takes it over.
//!
//! They are all that is recorded of an erasure under way, and hold only checksums.

use std::time::Duration;

use uuid::Uuid;

use super::reach::Reach;
use crate::error::Result;
use crate::record::{AdminNote, Barrier, KeySet, Reason, Selection, superseded};
use crate::store::requests::Storage;

/// For this long afterwards, requests from before the erasure are refused. No lane remembers longer.
const AFTERWARDS: Duration = crate::backend::RESEND_WINDOW;

/// The ids of the barriers.
pub(super) struct Fence(Vec<Uuid>);

impl Fence {
    pub(super) async fn raise(
        storage: &Storage,
        reach: &Reach,
        admin: Option<AdminNote>,
    ) -> Result<Self> {
        let reason = Reason::Erasure { since: storage.client.backend.now(), admin };
        let ids = Vec::from_iter(reach.users.iter().map(|_| storage.client.host.random.id()));
        let raise = |barriers: &mut Vec<Barrier>| {
            barriers.retain(|old| !is_replaced(old, reach));
            if let Some(job) = barriers
                .iter()
                .find(|other| names_a_user(other, reach) || is_at_work_on_many(other))
            {
                return Err(job.refusal());
            }
            barriers.extend(ids.iter().zip(&reach.of_each).map(|(id, patterns)| Barrier {
                id: *id,
                keys: KeySet::concealing(patterns),
                reason: reason.clone(),
                until: None,
            }));
            Ok(())
        };
        storage.change_barriers(raise).await?;
        Ok(Self(ids))
    }

    /// For the erasure's own commits.
    pub(super) fn behind(&self, storage: &Storage) -> Storage {
        let id = self.0.first().copied().unwrap_or_default();
        Storage::behind(&storage.client, id, Default::default())
    }

    /// Lets in the requests that are made from now on.
    pub(super) async fn lower(&self, storage: &Storage) -> Result<()> {
        let lower = |barriers: &mut Vec<Barrier>| {
            let now = storage.client.backend.now();
            self.0.iter().try_for_each(|id| {
                let own = barriers.iter_mut().find(|own| own.id == *id).ok_or_else(superseded)?;
                (own.reason, own.until) = (Reason::Erased(now.next()), Some(now + AFTERWARDS));
                Ok(())
            })
        };
        storage.change_barriers(lower).await
    }

    /// Whether an erasure of one of the users has begun and not ended.
    pub(super) async fn stands(storage: &Storage, reach: &Reach) -> Result<bool> {
        let is_up = |barrier: &Barrier| is_unfinished(barrier) && is_for(barrier, reach);
        Ok(storage.barriers().await?.iter().any(is_up))
    }
}

pub(super) fn is_unfinished(barrier: &Barrier) -> bool {
    matches!(barrier.reason, Reason::Erasure { .. })
}

fn is_for(barrier: &Barrier, reach: &Reach) -> bool {
    reach.samples().any(|key| barrier.keys.contains(&key))
}

fn is_replaced(old: &Barrier, reach: &Reach) -> bool {
    match &old.reason {
        Reason::Erasure { .. } | Reason::Erased(_) => is_for(old, reach),
        // A deleted store that is the user's: its name must go, and nothing will be left to undelete.
        Reason::Job { .. } => old.is_deletion() && names_a_user(old, reach),
    }
}

/// A job's barrier has keys as they are, and would keep them in the files.
fn names_a_user(other: &Barrier, reach: &Reach) -> bool {
    let Reason::Job { root: Selection::Key(root) | Selection::Prefix(root), .. } = &other.reason
    else {
        return false;
    };
    other.keys.keys().chain([root]).any(|key| reach.all.select(key))
}

/// It would stop at the users' keys, and a rollback could write links to them after the purge.
fn is_at_work_on_many(other: &Barrier) -> bool {
    other.until.is_none() && matches!(other.reason, Reason::Job { root: Selection::Prefix(_), .. })
}
