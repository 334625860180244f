//! Finds and lists one key's versions in a pack.

use bytes::Bytes;

use super::super::corrupt;
use super::layout::{History, Kept, Run};
use super::{Archived, Pack};
use crate::backend::history::{Body, Mark, Rebuilder};
use crate::backend::{HistoryRange, Order};
use crate::error::Result;
use crate::record::{At, VersionInfo};

pub(in super::super) struct ArchivedHistory<'a> {
    pack: Pack<'a>,
    history: Box<History>,
}

impl<'a> Archived<'a> {
    pub(in super::super) fn into_history(self) -> Option<ArchivedHistory<'a>> {
        let Kept::Record { history, .. } = self.kept else { return None };
        Some(ArchivedHistory { pack: self.pack, history: history? })
    }
}

impl ArchivedHistory<'_> {
    pub(in super::super) fn latest_number(&self) -> u64 {
        self.history.latest.number
    }

    /// The run that has the newest version up to `at`.
    fn run_at(&self, at: At) -> Option<&Run> {
        let runs = &self.history.runs;
        runs.get(runs.partition_point(|run| !run.first.is_after(at)).checked_sub(1)?)
    }

    /// The version at `at`. For a thinned time that is the nearest one before.
    pub(in super::super) fn find(&self, at: At) -> Result<Option<VersionInfo>> {
        let members = self.run_at(at).map(|run| self.pack.members(run)).transpose()?;
        let nearest =
            members.into_iter().flatten().rfind(|member| !Mark::from(&member.info).is_after(at));
        let History { since, expired, .. } = *self.history;
        expired.resolve(at, since, nearest.map(|member| (member.info, member.until)))
    }

    /// The value of version `number`, or `None` for a tombstone.
    pub(in super::super) fn value(&self, number: u64) -> Result<Option<Bytes>> {
        let lost = || corrupt(format_args!("the value of version {number} is damaged"));
        let (mut versions, damage) =
            self.pack.versions(self.run_at(At::Version(number)).ok_or_else(lost)?)?;
        versions.retain(|version| version.info.number <= number);
        let wanted =
            versions.last().filter(|version| version.info.number == number).ok_or_else(lost)?;
        if matches!(wanted.body, Body::Tombstone) {
            return Ok(None);
        }
        let mut rebuilder = Rebuilder::default();
        versions.into_iter().for_each(|version| rebuilder.advance(version.body));
        rebuilder.value().map(Some).ok_or_else(|| damage.unwrap_or_else(lost))
    }

    /// Adds the versions in `range` to `listed`, until that reaches the range's limit.
    pub(in super::super) fn list(
        &self,
        range: &HistoryRange,
        listed: &mut Vec<VersionInfo>,
    ) -> Result<()> {
        let numbers = range.numbers();
        let overlaps = |first: Mark, last: Mark| {
            (first.number <= *numbers.end() && last.number >= *numbers.start())
                && (first.time <= *range.times.end() && last.time >= *range.times.start())
        };
        let mut runs: Vec<_> =
            self.history.runs.iter().filter(|run| overlaps(run.first, run.last)).collect();
        let is_backwards = range.order == Order::NewestFirst;
        if is_backwards {
            runs.reverse();
        }
        for run in runs {
            let Some(room @ 1..) = range.limit.checked_sub(listed.len()) else { break };
            let mut members = self.pack.members(run)?;
            if is_backwards {
                members.reverse();
            }
            let infos = members.into_iter().map(|member| member.info);
            listed.extend(infos.filter(|info| overlaps(info.into(), info.into())).take(room));
        }
        Ok(())
    }
}
