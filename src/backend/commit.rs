//! The one way to change anything: a conditional commit over any mix of keys.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use uuid::Uuid;

use crate::delta::Splices;
use crate::error::{Error, Result};
use crate::host::Time;
use crate::record::{
    Address, Annotations, Barriers, Intrusion, Lock, LockChange, LockCondition, Origin, PinChange,
    Reserved, Revision,
};
use crate::value::Document;

/// For how long a backend can say what became of a commit.
pub(crate) const RESEND_WINDOW: Duration = Duration::from_secs(24 * 60 * 60);

/// A client sends one commit at a time on each of its lanes, with rising sequence numbers. So a
/// backend need only remember each lane's last commit, however many there have been.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CommitId {
    pub(crate) client: Uuid,
    pub(crate) lane: u32,
    pub(crate) sequence: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub(crate) id: CommitId,
    /// When it was first sent, by the backend's clock, if that attempt's outcome is unknown.
    pub(crate) in_doubt_since: Option<Time>,
    /// At most one for each address.
    pub(crate) writes: Vec<Write>,
    pub(crate) pace: Pace,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pace {
    /// Someone is waiting.
    Prompt,
    /// One of a burst, which should share a sync.
    Batched,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) address: Address,
    /// The revision that the key must have, if it matters.
    pub(crate) revision: Option<Revision>,
    pub(crate) lock: LockCondition,
    pub(crate) mutation: Mutation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Mutation {
    /// With no version and `LockChange::Keep`, this only checks the conditions.
    Record {
        lock: LockChange,
        version: Option<Arc<NewVersion>>,
    },
    PutEntry {
        value: Bytes,
        lifetime: Lifetime,
    },
    DeleteEntry,
    /// Fails with `NotFound` unless the record has that version. It changes no revision.
    Pin(PinChange),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NewVersion {
    pub(crate) content: Content,
    pub(crate) annotations: Annotations,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Content {
    Full(#[serde(with = "super::codec::checked_document")] Document),
    /// Against the current value. The write must name a revision.
    Splices(Splices),
    Tombstone,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Lifetime {
    Forever,
    /// Ends after this long, or as soon as the backend knows that the writer is gone.
    Lease(Duration),
    /// Ends this long after the commit by the backend's wall clock, whatever restarts in between.
    /// Only for the temporary entries' store, which is where upkeep looks for those that have ended.
    Timed(Duration),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Verdict {
    Applied(Applied),
    /// A condition failed, and nothing was written.
    Conflict,
    /// The commit is too old to tell whether it was applied. It has not been applied now.
    Forgotten,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Applied {
    /// The new revision of every key that changed.
    pub(crate) revision: Revision,
    pub(crate) time: Time,
    /// The number of each version made, in the order of the writes.
    pub(crate) versions: SmallVec<[u64; 2]>,
}

/// What a write's conditions are checked against: a record, or a plain entry that has not ended.
#[derive(Clone, Copy)]
pub(super) struct KeyState<'a> {
    pub(super) revision: Revision,
    pub(super) lock: Option<&'a Lock>,
    pub(super) changed: Time,
}

/// Refuses a commit that takes more `bytes` than a backend's `limit`.
pub(super) fn check_commit_size(bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit {
        return Err(Error::invalid(format_args!("one commit may write at most {limit} bytes")));
    }
    Ok(())
}

impl Commit {
    /// Whether a barrier could refuse it.
    pub(crate) fn is_guarded(&self) -> bool {
        self.writes.iter().any(|write| write.intrusion().is_some())
    }

    pub(crate) fn check_against(&self, barriers: &Barriers, now: Time) -> Result<()> {
        let intrusions =
            self.writes.iter().filter_map(|write| Some((&write.address, write.intrusion()?)));
        if self.is_guarded() { barriers.check(intrusions, self.origin, now) } else { Ok(()) }
    }

    /// If so, no guarded commit may be under way beside it.
    pub(crate) fn changes_barriers(&self) -> bool {
        self.writes.iter().any(|write| write.address.is_in(Reserved::Barriers))
    }
}

impl Write {
    fn intrusion(&self) -> Option<Intrusion> {
        const NEVER_BARRED: [Reserved; 3] = [Reserved::Leases, Reserved::Mail, Reserved::Barriers];
        match &self.mutation {
            _ if matches!(self.lock, LockCondition::HeldBy(_)) => None,
            Mutation::Record { version: Some(_), .. } => Some(Intrusion::Data),
            Mutation::Record { lock: LockChange::Set(_), .. } => Some(Intrusion::Lock),
            Mutation::PutEntry { .. }
                if !NEVER_BARRED.iter().any(|own| self.address.is_in(*own)) =>
            {
                Some(Intrusion::Data)
            }
            _ => None,
        }
    }

    /// `None` if its conditions fail on `key`, which is `None` if it holds nothing. Otherwise
    /// the commit's `time`, raised above that of the key.
    pub(super) fn admit(&self, key: Option<KeyState<'_>>, time: Time) -> Option<Time> {
        let (revision, lock) = key.map_or((Revision::ABSENT, None), |key| (key.revision, key.lock));
        let holds = self.revision.is_none_or(|wanted| wanted == revision) && self.lock.admits(lock);
        holds.then(|| key.map_or(time, |key| time.max(key.changed.next())))
    }

    /// The size of the value or the change that it carries.
    pub(crate) fn data_len(&self) -> usize {
        match &self.mutation {
            Mutation::Record { version: Some(new), .. } => match &new.content {
                Content::Full(value) => value.as_msgpack().len(),
                Content::Splices(splices) => splices.encoded.len(),
                Content::Tombstone => 0,
            },
            Mutation::PutEntry { value, .. } => value.len(),
            _ => 0,
        }
    }

    pub(crate) fn is_only_a_check(&self) -> bool {
        matches!(self.mutation, Mutation::Record { lock: LockChange::Keep, version: None })
    }

    /// Whether it takes out or renews a lease.
    pub(crate) fn is_renewal(&self) -> bool {
        matches!(self.mutation, Mutation::PutEntry { lifetime: Lifetime::Lease(_), .. })
    }

    /// Puts `value` in a plain entry for good, or deletes the entry if there is none.
    pub(crate) fn lasting(address: Address, value: Option<Bytes>) -> Self {
        let put = |value| Mutation::PutEntry { value, lifetime: Lifetime::Forever };
        Self::entry(address, None, value.map_or(Mutation::DeleteEntry, put))
    }

    /// A write that no lock stands in the way of: a plain entry or a pin.
    pub(crate) fn entry(address: Address, revision: Option<Revision>, mutation: Mutation) -> Self {
        Self { address, revision, lock: LockCondition::Any, mutation }
    }
}
