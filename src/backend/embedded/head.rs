//! What the index knows of one key, and how a log record changes that.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::log::Location;
use super::logged::{Change, Expiry, Logged, LoggedVersion};
use crate::backend::history::Chain;
use crate::host::Time;
use crate::record::{Lock, Pins, Revision, VersionInfo};

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Head {
    Record(RecordHead),
    Entry(EntryHead),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct RecordHead {
    pub(super) revision: Revision,
    pub(super) time: Time,
    pub(super) lock: Option<Lock>,
    pub(super) pins: Pins,
    pub(super) latest: Option<Box<Latest>>,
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
    pub(super) chain: Chain,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Rung {
    /// This version stands for `2^(height + 1) - 1` versions, itself the newest of them.
    height: u8,
    pub(super) location: Location,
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

    pub(super) fn first(info: VersionInfo, location: Location) -> Self {
        let top = Rung { height: 0, location };
        Self { info, top, below: SmallVec::new(), chain: Chain::default() }
    }

    fn advance(&mut self, version: LoggedVersion, location: Location) {
        let height = if self.next_merges() {
            self.below.pop();
            self.top.height + 1
        } else {
            self.below.push(self.top);
            0
        };
        self.top = Rung { height, location };
        self.info = version.info;
        self.chain = self.chain.after(version.form, location.len.into());
    }
}

impl Head {
    pub(super) fn latest(&self) -> Option<&Latest> {
        match self {
            Head::Record(record) => record.latest.as_deref(),
            Head::Entry(_) => None,
        }
    }

    pub(super) fn revision(&self) -> Revision {
        match self {
            Head::Record(record) => record.revision,
            Head::Entry(entry) => entry.revision,
        }
    }

    /// The record that has its newest version or its value.
    pub(super) fn location(&self) -> Option<Location> {
        match self {
            Head::Record(record) => Some(record.latest.as_ref()?.top.location),
            Head::Entry(entry) => Some(entry.location),
        }
    }

    /// Whether both say the same of the key, wherever they would look for its values.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let infos = [self, other].map(|head| head.latest().map(|latest| &latest.info));
        let rest_agrees = match (self, other) {
            (Head::Record(a), Head::Record(b)) => {
                (a.time, &a.lock, &a.pins) == (b.time, &b.lock, &b.pins)
            }
            (Head::Entry(a), Head::Entry(b)) => (a.time, a.expiry) == (b.time, b.expiry),
            _ => false,
        };
        self.revision() == other.revision() && infos[0] == infos[1] && rest_agrees
    }

    /// The head once `logged` is applied, or `None` if the key then holds nothing.
    pub(super) fn after(old: Option<Self>, logged: Logged, location: Location) -> Option<Self> {
        let Logged { revision, time, change, .. } = logged;
        match change {
            Change::DeleteEntry => None,
            Change::Pin(change) => {
                let mut head = old?;
                if let Head::Record(record) = &mut head {
                    record.pins.apply(change);
                }
                Some(head)
            }
            Change::PutEntry { expiry } => {
                Some(Head::Entry(EntryHead { revision, time, expiry, location }))
            }
            Change::Record { lock, version } => {
                let mut head = match old {
                    Some(Head::Record(old)) => RecordHead { revision, time, ..old },
                    _ => RecordHead { revision, time, ..RecordHead::default() },
                };
                lock.apply(&mut head.lock);
                match (version, &mut head.latest) {
                    (Some(version), Some(latest)) => latest.advance(*version, location),
                    (Some(version), none) => {
                        *none = Some(Box::new(Latest::first(version.info, location)))
                    }
                    (None, _) => {}
                }
                (head.lock.is_some() || head.latest.is_some()).then_some(Head::Record(head))
            }
        }
    }
}
