//! What the index knows of one key, and how a log record changes that.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::log::Location;
use super::logged::{Change, Expiry, Form, Logged, LoggedVersion};
use crate::host::Time;
use crate::record::{Lock, Revision, VersionInfo};

#[derive(Debug, Serialize, Deserialize)]
#[expect(
    clippy::large_enum_variant,
    reason = "heads live briefly on the stack; the index keeps them encoded"
)]
pub(super) enum Head {
    Record(RecordHead),
    Entry(EntryHead),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct RecordHead {
    pub(super) revision: Revision,
    pub(super) time: Time,
    pub(super) lock: Option<Lock>,
    pub(super) latest: Option<Latest>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct EntryHead {
    pub(super) revision: Revision,
    pub(super) time: Time,
    pub(super) expiry: Expiry,
    pub(super) location: Location,
}

/// A record's newest version.
///
/// Versions form a skew-binary list (Myers, 1983): each points at the one before it, and some
/// also jump over `2^k - 1` versions. Any version is then a logarithmic number of reads away,
/// with one index entry for the whole key.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Latest {
    pub(super) info: VersionInfo,
    pub(super) top: Rung,
    /// The versions that jumps lead to from `top`, oldest first.
    below: SmallVec<[Rung; 8]>,
    /// The deltas since the last full copy.
    pub(super) chain: Chain,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Rung {
    /// This version stands for `2^(height + 1) - 1` versions, itself the newest of them.
    height: u8,
    pub(super) location: Location,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Chain {
    pub(super) deltas: u32,
    pub(super) bytes: u64,
}

impl Latest {
    /// Whether the next version takes in the top two rungs.
    fn next_merges(&self) -> bool {
        self.below.last().is_some_and(|rung| rung.height == self.top.height)
    }

    /// Where the next version jumps to, if that is further back than this one.
    pub(super) fn next_jump(&self) -> Option<Location> {
        self.below.iter().nth_back(1).filter(|_| self.next_merges()).map(|rung| rung.location)
    }

    fn after(previous: Option<Self>, version: LoggedVersion, location: Location) -> Self {
        let mut next = Self {
            info: version.info,
            top: Rung { height: 0, location },
            below: SmallVec::new(),
            chain: Chain::default(),
        };
        let Some(mut previous) = previous else { return next };
        if previous.next_merges() {
            previous.below.pop();
            next.top.height = previous.top.height + 1;
        } else {
            previous.below.push(previous.top);
        }
        next.below = previous.below;
        if let Form::Delta { .. } = version.form {
            next.chain = Chain {
                deltas: previous.chain.deltas + 1,
                bytes: previous.chain.bytes + u64::from(location.len),
            };
        }
        next
    }
}

impl Head {
    pub(super) fn latest(&self) -> Option<&Latest> {
        match self {
            Head::Record(record) => record.latest.as_ref(),
            Head::Entry(_) => None,
        }
    }

    /// The head once `logged` is applied, or `None` if the key then holds nothing.
    pub(super) fn after(old: Option<Self>, logged: Logged, location: Location) -> Option<Self> {
        let Logged { revision, time, change, .. } = logged;
        match change {
            Change::DeleteEntry => None,
            Change::PutEntry { expiry } => {
                Some(Head::Entry(EntryHead { revision, time, expiry, location }))
            }
            Change::Record { lock, version } => {
                let mut head = match old {
                    Some(Head::Record(old)) => RecordHead { revision, time, ..old },
                    _ => RecordHead { revision, time, ..RecordHead::default() },
                };
                lock.apply(&mut head.lock);
                if let Some(version) = version {
                    head.latest = Some(Latest::after(head.latest, version, location));
                }
                (head.lock.is_some() || head.latest.is_some()).then_some(Head::Record(head))
            }
        }
    }
}
