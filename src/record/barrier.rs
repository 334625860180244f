//! Barriers keep joins and plain writes out of the keys that an operator's job works on.
//!
//! They are all in one plain entry, and every backend checks commits against it. A lock's holder
//! passes them, so that it can save and let go.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Address, AdminNote, Job, KeySet, Reserved, Retention, Selection};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;

/// In MessagePack with named fields, this is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Barriers(pub(crate) Vec<Barrier>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Barrier {
    /// New for each run of a job, so that a run which another has taken over can write no more.
    pub(crate) id: Uuid,
    pub(crate) keys: KeySet,
    pub(crate) reason: Reason,
    /// When it falls by itself, if it does.
    pub(crate) until: Option<Time>,
}

/// It has all that is needed to finish the job after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reason {
    /// Work on `root`. The barrier's other keys are partners of those. `job` is there from its first write on.
    Job { root: Selection, work: Work, job: Option<Job> },
    /// Its own commits pass every other barrier.
    Erasure { since: Time, admin: Option<AdminNote> },
    /// An erasure that ended at this time. It refuses only data from requests made before then.
    Erased(Time),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    /// A rollback or a restore.
    Rewind {
        moment: Time,
        redelivers: bool,
        is_alone: bool,
    },
    Removal,
    /// Of a store, which had this policy.
    Deletion(Retention),
}

impl Work {
    pub(crate) fn is_deletion(&self) -> bool {
        matches!(self, Self::Deletion(_))
    }
}

/// Where a commit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Origin {
    /// A request that was made at this time.
    Request(Time),
    /// The job that raised `barrier`. Its versions must be later than `after`.
    Job { barrier: Uuid, after: Time },
}

/// What a write does that a barrier may refuse.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intrusion {
    Lock,
    Data,
}

impl Origin {
    /// The earliest time that the commit may have.
    pub(crate) fn earliest(self, now: Time) -> Time {
        match self {
            Self::Request(_) => now,
            Self::Job { after, .. } => now.max(after.next()),
        }
    }
}

impl Barriers {
    pub(crate) fn address() -> Address {
        Reserved::Barriers.address("")
    }

    pub(crate) fn decode(entry: Option<&[u8]>) -> Result<Self> {
        entry.map_or(Ok(Self::default()), rmp_serde::from_slice).map_err(|error| {
            Error::new(ErrorKind::Corrupt, format_args!("the list of barriers is damaged: {error}"))
        })
    }

    pub(crate) fn check<'a>(
        &self,
        intrusions: impl Iterator<Item = (&'a Address, Intrusion)> + Clone,
        origin: Origin,
        now: Time,
    ) -> Result<()> {
        let own = match origin {
            Origin::Request(_) => None,
            Origin::Job { barrier, .. } => match self.0.iter().find(|own| own.id == barrier) {
                Some(Barrier { reason: Reason::Erasure { .. }, .. }) => return Ok(()),
                Some(own) => Some(own.id),
                None => return Err(superseded()),
            },
        };
        for barrier in self.0.iter().filter(|other| Some(other.id) != own && other.stands(now)) {
            let refuses = |(address, intrusion): (&Address, Intrusion)| {
                let applies = match (&barrier.reason, origin) {
                    (Reason::Erased(erased), Origin::Request(made)) => {
                        intrusion == Intrusion::Data && made < *erased
                    }
                    (Reason::Erased(_), Origin::Job { .. }) => false,
                    _ => true,
                };
                applies && barrier.keys.contains(address)
            };
            if intrusions.clone().any(refuses) {
                return Err(barrier.refusal());
            }
        }
        Ok(())
    }
}

pub(crate) fn superseded() -> Error {
    Error::new(ErrorKind::Barred, "another run has taken this job over")
}

impl Barrier {
    pub(crate) fn stands(&self, now: Time) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    pub(crate) fn job(&self) -> Option<Job> {
        if let Reason::Job { job, .. } = self.reason { job } else { None }
    }

    pub(crate) fn is_deletion(&self) -> bool {
        matches!(&self.reason, Reason::Job { work, .. } if work.is_deletion())
    }

    pub(crate) fn refusal(&self) -> Error {
        let is_gone = self.is_deletion() || matches!(self.reason, Reason::Erased(_));
        Error::new(if is_gone { ErrorKind::NotFound } else { ErrorKind::Barred }, self)
    }
}

impl fmt::Display for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const OR_INTERRUPTED: &str = "is under way; if it was interrupted, run it again";
        let (root, work) = match &self.reason {
            Reason::Job { root, work, .. } => (root, work),
            Reason::Erasure { since, admin } => {
                let by = admin.iter().map(|note| format!(" by {:?}", note.actor));
                let why = admin
                    .iter()
                    .flat_map(|note| &note.reason)
                    .map(|reason| format!(" for {reason:?}"));
                return write!(
                    f,
                    "the erasure of {since}{} {OR_INTERRUPTED}",
                    by.chain(why).collect::<String>()
                );
            }
            Reason::Erased(time) => {
                return write!(f, "the request is older than the erasure of {time}");
            }
        };
        match (work, self.until) {
            (Work::Rewind { moment, redelivers, .. }, _) => {
                let manner = if *redelivers { "" } else { ", without redelivery," };
                let kind = if matches!(root, Selection::Key(_)) { "restore" } else { "rollback" };
                write!(f, "a {kind} of {root} to {moment}{manner} {OR_INTERRUPTED}")
            }
            (Work::Removal, _) => write!(f, "a removal of {root} {OR_INTERRUPTED}"),
            (Work::Deletion(_), None) => {
                write!(f, "a deletion or undeletion of {root} {OR_INTERRUPTED}")
            }
            (Work::Deletion(_), Some(until)) => {
                write!(f, "{root} is deleted, and can be undeleted until {until}")
            }
        }
    }
}
