//! What must be remembered of every commit, even once its records are gone.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::logged::Logged;
use crate::backend::{Applied, Commit, RESEND_WINDOW, Verdict};
use crate::host::Time;
use crate::record::Revision;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    /// So that none is used again.
    pub(super) last_revision: Revision,
    pub(super) lanes: Lanes,
}

impl Totals {
    pub(super) fn note(&mut self, logged: &Logged) {
        self.last_revision = self.last_revision.max(logged.revision);
        self.lanes.note(logged);
    }
}

/// Each lane's last commit, so that one that is sent again applies once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Lanes {
    /// Fixed, so that a simulation writes the same bytes each time.
    last: HashMap<(Uuid, u32), Last, FixedState>,
    /// The time of the newest commit that has been forgotten.
    forgotten_through: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Last {
    sequence: u64,
    applied: Applied,
}

impl Lanes {
    /// What became of `commit`, or `None` if it has certainly not been applied.
    pub(super) fn recall(&self, commit: &Commit) -> Option<Verdict> {
        match self.last.get(&(commit.id.client, commit.id.lane)) {
            Some(last) if last.sequence == commit.id.sequence => {
                Some(Verdict::Applied(last.applied.clone()))
            }
            // A straggler: its sender gave up on it and has moved on.
            Some(last) if last.sequence > commit.id.sequence => Some(Verdict::Forgotten),
            Some(_) => None,
            None => {
                (commit.in_doubt_since? <= self.forgotten_through?).then_some(Verdict::Forgotten)
            }
        }
    }

    /// Takes in one of a commit's records.
    fn note(&mut self, logged: &Logged) {
        let Logged { commit: id, revision, time, .. } = *logged;
        let fresh = || Last {
            sequence: id.sequence,
            applied: Applied { revision, time, versions: Default::default() },
        };
        let last = self.last.entry((id.client, id.lane)).or_insert_with(fresh);
        if last.sequence < id.sequence {
            *last = fresh();
        }
        if last.sequence == id.sequence {
            last.applied.versions.extend(logged.version().map(|version| version.info.number));
        }
    }

    pub(super) fn forget_old(&mut self, now: Time) {
        for (_, last) in self.last.extract_if(|_, last| last.applied.time < now - RESEND_WINDOW) {
            self.forgotten_through = self.forgotten_through.max(Some(last.applied.time));
        }
    }
}
