//! How many lasting entries there are in ranges that have been counted before.
//!
//! A rank counts all the rows before one. With these, it looks at a few hundred and adds up the
//! rest. They are only in memory, and are kept up to date as commits are shown.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use super::super::head::Head;
use super::super::logged::Expiry;
use crate::record::Revision;

/// How many keys a tally starts with.
pub(super) const TALLIED_KEYS: usize = 128;
/// A tally that leaves this range is dropped, to be counted again.
const USEFUL: Range<u64> = TALLIED_KEYS as u64 / 4..TALLIED_KEYS as u64 * 2;

#[derive(Default)]
pub(super) struct Tallies {
    /// By the first name of their ranges, which do not overlap.
    ranges: BTreeMap<String, Tally>,
    /// Rises whenever a count that is under way could go wrong.
    pub(super) epoch: u64,
    /// Commits up to this one may have seen a key that a purge has removed since.
    staged_before_purge: Revision,
}

struct Tally {
    until: String,
    count: u64,
}

impl Tallies {
    /// Adds up the tallies that follow `from` without a gap and end by `until`. Returns the sum,
    /// and where they end.
    pub(super) fn sum<'a>(&'a self, from: &'a str, until: Option<&str>) -> (u64, &'a str) {
        let (mut sum, mut at) = (0, from);
        for (start, tally) in self.ranges.range::<str, _>((Bound::Included(from), Bound::Unbounded))
        {
            if start != at || until.is_some_and(|until| *tally.until > *until) {
                break;
            }
            (sum, at) = (sum + tally.count, &tally.until);
        }
        (sum, at)
    }

    /// The next place after `name` at which a tally starts or ends.
    pub(super) fn next_edge(&self, name: &str) -> Option<&str> {
        let next = || self.ranges.range::<str, _>((Bound::Excluded(name), Bound::Unbounded)).next();
        let end = self.around(name).map(|(_, tally)| &tally.until);
        end.or_else(|| next().map(|(start, _)| start)).map(String::as_str)
    }

    /// The range must end by the next edge, and have been counted since `epoch` began.
    pub(super) fn remember(&mut self, epoch: u64, mut from: String, until: String, count: u64) {
        if epoch != self.epoch || self.around(&from).is_some() {
            return;
        }
        self.epoch += 1;
        // A small one joins its neighbours, or the ranges that scores have left would pile up.
        let joins = |a: &Tally, b: &Tally| {
            a.count.min(b.count) < USEFUL.start && a.count + b.count < USEFUL.end
        };
        let mut new = Tally { until, count };
        if let Some((start, before)) = self.ranges.range::<String, _>(..&from).next_back()
            && before.until == from
            && joins(before, &new)
        {
            (from, new.count) = (start.clone(), new.count + before.count);
        }
        if self.ranges.get(&new.until).is_some_and(|after| joins(after, &new))
            && let Some(after) = self.ranges.remove(&new.until)
        {
            new = Tally { count: new.count + after.count, ..after };
        }
        self.ranges.insert(from, new);
    }

    pub(super) fn note_purge(&mut self, last_staged: Revision) {
        self.ranges.clear();
        (self.epoch, self.staged_before_purge) = (self.epoch + 1, last_staged);
    }

    /// Takes in that the commit `by` saw the key `name` as `before`, and has made it `after`.
    pub(super) fn note(&mut self, name: &str, by: Revision, before: Standing, after: Standing) {
        let before = Some(before).filter(|_| by > self.staged_before_purge);
        if before == Some(after) {
            return;
        }
        self.epoch += 1;
        let Some((start, tally)) = self.around(name) else { return };
        let count = match (before, after) {
            (Some(Standing::Absent), Standing::Lasting) => tally.count + 1,
            (Some(Standing::Lasting), Standing::Absent) => tally.count.saturating_sub(1),
            _ => 0,
        };
        let start = start.clone();
        match self.ranges.get_mut(&start) {
            Some(tally) if USEFUL.contains(&count) => tally.count = count,
            _ => drop(self.ranges.remove(&start)),
        }
    }

    fn around(&self, name: &str) -> Option<(&String, &Tally)> {
        let before =
            self.ranges.range::<str, _>((Bound::Unbounded, Bound::Included(name))).next_back();
        before.filter(|(_, tally)| name < tally.until.as_str())
    }
}

#[cfg(test)]
impl super::Index {
    pub(in super::super) fn tally_count(&self) -> usize {
        self.state.read().tallies.ranges.len()
    }
}

/// What a key means to a count of entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Absent,
    Lasting,
    /// It stops counting without a commit, so no tally can have it.
    Expiring,
}

impl Standing {
    pub(super) fn of(head: Option<&Head>) -> Self {
        match head {
            Some(Head::Entry(entry)) if entry.expiry == Expiry::Never => Self::Lasting,
            Some(Head::Entry(_)) => Self::Expiring,
            _ => Self::Absent,
        }
    }
}
