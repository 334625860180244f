//! Takes one key's versions, oldest first, and decides which of them go into a pack.

use super::PackWriter;
use super::layout::History;
use super::run_writer::RunWriter;
use crate::backend::history::{Body, Expired, Mark, Stored};
use crate::error::Result;
use crate::host::Time;
use crate::record::{Ageing, Annotations, Cause, Fate, Pins, Retention, Superseded, VersionInfo};

/// Which versions stay.
#[derive(Clone)]
pub(in super::super) enum Selection {
    All,
    /// If the current version is lost, the newest readable one is restored at this time.
    Readable(Time),
    Retained {
        policy: Retention,
        ageing: Ageing,
        pins: Pins,
    },
}

pub(in super::super) struct HistoryWriter<'a, 'd> {
    runs: RunWriter<'a, 'd>,
    selection: &'a Selection,
    /// These three are as in [`History`].
    latest: Option<VersionInfo>,
    since: Option<Time>,
    expired: Expired,
    /// Its fate depends on the version after it.
    undecided: Option<Stored>,
    dropped: u64,
}

impl<'a, 'd> HistoryWriter<'a, 'd> {
    /// `before` is the history from which the first versions will come.
    pub(in super::super) fn new(
        pack: &'a mut PackWriter<'d>,
        selection: &'a Selection,
        before: Option<&History>,
    ) -> Self {
        Self {
            runs: RunWriter::new(pack),
            selection,
            latest: before.map(|history| history.latest.clone()),
            since: before.map(|history| history.since),
            expired: before.map(|history| history.expired).unwrap_or_default(),
            undecided: None,
            dropped: 0,
        }
    }

    /// For a history that comes from another backend.
    pub(in super::super) fn resuming(self, since: Time, expired: Expired) -> Self {
        Self { since: Some(since), expired, ..self }
    }

    /// A delta must fit the version that was pushed before it.
    pub(in super::super) fn push(&mut self, version: Stored) -> Result<()> {
        self.since = self.since.or(version.lost_through.is_none().then_some(version.info.created));
        if let Some(earlier) = self.undecided.take() {
            self.decide(earlier, &version.info)?;
        }
        self.undecided = Some(version);
        Ok(())
    }

    /// The history, if the key has any, and how many versions were dropped.
    pub(in super::super) fn finish(mut self) -> Result<(Option<Box<History>>, u64)> {
        if let (Selection::Readable(now), Some(lost @ Stored { body: Body::Lost, .. })) =
            (self.selection, &self.undecided)
        {
            let restored = self.restore_after(lost.last(), *now);
            self.push(restored)?;
        }
        self.undecided.take().map_or(Ok(()), |last| self.runs.keep(last))?;
        let latest = self.runs.last_info().cloned().or(self.latest);
        let (runs, expired) = (self.runs.finish()?, self.expired);
        let history =
            latest.zip(self.since).map(|(latest, since)| History { latest, since, expired, runs });
        Ok((history.map(Box::new), self.dropped))
    }

    /// A new version, so that no number comes twice and the history shows what happened.
    fn restore_after(&mut self, lost: Mark, now: Time) -> Stored {
        let value = self.runs.last_value();
        let (time, size) =
            (now.max(lost.time.next()), value.as_ref().map(|value| value.len() as u32));
        let info = Annotations::caused_by(Cause::Restore).follow(self.runs.last_info(), time, size);
        let info = VersionInfo { number: lost.number.saturating_add(1), ..info };
        Stored::new(info, value.map_or(Body::Tombstone, Body::Whole))
    }

    fn decide(&mut self, version: Stored, next: &VersionInfo) -> Result<()> {
        let numbers = version.info.number..=version.last().number;
        let fate = match self.selection {
            Selection::Readable(_) if matches!(version.body, Body::Lost) => Fate::Expire,
            Selection::Retained { policy, ageing, pins } => {
                let superseded = Superseded {
                    version: &version.info,
                    next,
                    is_pinned: pins.has_any_of(numbers),
                    follows_a_kept_version: !self.runs.is_empty(),
                };
                policy.fate(&superseded, ageing)
            }
            _ => Fate::Keep,
        };
        if fate == Fate::Keep {
            return self.runs.keep(version);
        }
        self.expired.note_dropped(version.info.number, fate, next);
        self.runs.skip(version);
        self.dropped += 1;
        Ok(())
    }
}
