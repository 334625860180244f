//! Takes one key or many back to an earlier moment, with no trade cut in half.
//!
//! A run raises a barrier, ends the sessions behind it, plans from the keys' histories, and writes a version
//! for each key. Nothing else is stored, so a run after a crash plans again, and skips the keys that are done.

mod deliveries;
mod part;
mod past;
mod plan;

use std::time::Duration;

pub use deliveries::later_deliveries;
pub use part::PathRestore;

use self::plan::{Planner, Step};
use super::fence::{Fence, interrupted, unless_lost};
use super::pipeline::{InFlight, pipelined};
use super::{CLOCK_SLACK, KeyName, Records};
use crate::backend::{HistoryRange, Order, Version};
use crate::error::{Error, Result};
use crate::host::Time;
use crate::record::{Address, At, Cause, Job, Selection, VersionInfo, Work};
use crate::store::restore::as_new_version;
use crate::store::{Pending, Store, read_version};

/// A restore of one key is one commit, so its barrier need not outlast a crash.
const ONE_KEY_TAKES: Duration = Duration::from_secs(60);

/// A restore of one key, or a rollback of many. Each key gets a new version, so it can be undone.
///
/// Purchases, gifts and refunds since the moment are delivered again at each player's next load.
/// Ordered and temporary stores have no history, and stay as they are.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rewind {
    records: Records,
    at: At,
    partners: Partners,
    redelivers: bool,
}

/// What becomes of other keys that the chosen ones have traded with since the moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partners {
    /// If there are any, it fails with `CutsATrade`, and names them.
    #[default]
    Refuse,
    /// They go back to the same moment, and so do their own partners.
    Include,
    /// They stay as they are, which duplicates what they were given. Only for a restore.
    Leave,
}

/// What a [`Rewind`] does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effects {
    /// The moment that the keys go back to. One in the course of an earlier rollback becomes its beginning.
    pub moment: Time,
    /// Keys that get an earlier value.
    pub restored: u64,
    /// Keys that are removed, as they held no value then.
    pub removed: u64,
    /// Keys whose version of that moment may have been thinned. They get the nearest before it.
    pub thinned: u64,
    /// Purchases, gifts and refunds that were delivered since.
    pub deliveries: u64,
    /// Gifts that will not come, as their senders get the payment back.
    pub cancelled_gifts: u64,
    /// Keys that have traded since with users who are erased. What those passed on to others is duplicated.
    pub traded_with_erased: u64,
    /// Keys with a lock, whose holders are asked to save and let go.
    pub sessions: u64,
    /// The partners that are not among the chosen keys.
    pub partners: Vec<KeyName>,
}

/// What a [`Rewind`] has just done with one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// It has read its history.
    Reading,
    /// It has written it.
    Writing {
        /// How many keys it has to write.
        of: u64,
    },
}

/// A [`Rewind`] that has run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "keys that could not go back are reported here, and not as an error"]
pub struct Rewound {
    /// With those of the interrupted run that it has finished, if any.
    pub effects: Effects,
    /// A rewind to this moment undoes it.
    pub undo: Time,
    /// The version that a restore has made for its key.
    pub version: Option<u64>,
    /// The keys that stay as they were, because their earlier value is damaged or gone.
    pub failed: Vec<Error>,
}

impl Rewind {
    /// Takes `key` back to the version at `at`.
    pub fn restore(store: &Store, key: &str, at: At) -> Result<Self> {
        Ok(Self {
            records: Records::of_key(store, key)?,
            at,
            partners: Partners::Refuse,
            redelivers: true,
        })
    }

    /// Takes all of `records` back to `moment`, and removes those that were made later.
    pub fn rollback(records: Records, moment: impl Into<Time>) -> Self {
        Self { records, at: At::Time(moment.into()), partners: Partners::Refuse, redelivers: true }
    }

    /// Default [`Partners::Refuse`].
    pub fn partners(self, partners: Partners) -> Self {
        Self { partners, ..self }
    }

    /// Purchases and gifts since the moment do not come again. Refunds of earlier ones still do.
    pub fn without_redelivery(self) -> Self {
        Self { redelivers: false, ..self }
    }

    /// What [`run`](Self::run) would do now. `progress` is called for each key.
    ///
    /// # Errors
    /// `CutsATrade`, and `NotFound` if the moment is older than the history that one of the keys has kept.
    pub fn preview(&self, mut progress: impl FnMut()) -> Result<Effects> {
        let planner = Planner { rewind: self, fence: None, job: None };
        Ok(planner.plan(self.moment()?, &mut progress)?.effects())
    }

    /// Keeps joins and writes out of the keys, asks their holders to save and let go, and writes them.
    ///
    /// After a crash the keys stay closed. The same rewind then finishes the job, and one of the same
    /// records to another moment replaces it.
    ///
    /// # Errors
    /// As [`preview`](Self::preview), with nothing written, and `Barred` if another job has some of the keys.
    pub fn run(&self, mut progress: impl FnMut(Stage)) -> Result<Rewound> {
        let (records, is_alone) = (&self.records, self.partners == Partners::Leave);
        let work =
            Work::Rewind { moment: self.asked_for()?, redelivers: self.redelivers, is_alone };
        let is_one_key =
            matches!(records.selection, Selection::Key(_)) && self.partners != Partners::Include;
        let (until, wanted) = (is_one_key.then(|| records.now() + ONE_KEY_TAKES), work.clone());
        let fence = Fence::raise(records, until, move |_| Ok(wanted.clone()))?;
        let mut prepare = || {
            let is_in_use = || {
                records.states().any(|listed| listed.is_ok_and(|(_, state)| state.lock.is_some()))
            };
            // Nobody is sent away for a rewind that is then refused.
            if fence.begun().is_none() && is_in_use() {
                self.preview(|| progress(Stage::Reading))?;
            }
            let sessions = fence.clear(records.states())?;
            let moment = self.moment()?;
            let moment = fence.begun().map_or(moment, |earlier| moment.min(earlier.began));
            let planner = Planner { rewind: self, fence: Some(&fence), job: fence.resumed(&work) };
            let mut plan = planner.plan(moment, &mut || progress(Stage::Reading))?;
            plan.sessions += sessions;
            Ok((fence.begin(&work, plan.latest)?, plan))
        };
        let (job, plan) = match prepare() {
            Ok(prepared) => prepared,
            Err(error) => return Err(fence.give_up(error)),
        };

        let mut done =
            Rewound { effects: plan.effects(), undo: job.began, version: None, failed: Vec::new() };
        let (keys, steps): (Vec<_>, Vec<_>) = plan.steps.into_iter().unzip();
        let requests = keys
            .iter()
            .zip(steps)
            .map(|(address, step)| Ok(self.write(&fence, job, address, step)));
        for (address, outcome) in keys.iter().zip(pipelined(requests)) {
            let version = unless_lost(outcome, &mut done.failed)?;
            if matches!(&records.selection, Selection::Key(key) if key == address) {
                done.version = version;
            }
            progress(Stage::Writing { of: keys.len() as u64 });
        }
        fence.lift().map_err(interrupted).map(|()| done)
    }

    fn write(
        &self,
        fence: &Fence<'_>,
        job: Job,
        address: &Address,
        Step { past, cancelled }: Step,
    ) -> InFlight<u64> {
        if let Some(version) = past.done {
            return InFlight { request: Pending::ready(Ok(version)), bytes: 0 };
        }
        let stamp = self.records.stamp(Cause::Restore);
        let withheld = past.delivered.filter(|_| !self.redelivers);
        let bytes = past.then.and_then(|(_, size)| size).unwrap_or(0).into();
        let request =
            fence.write(job, (address.clone(), past.revision), move |storage, address| {
                Box::pin(async move {
                    let earlier = match past.then {
                        Some((number, _)) => {
                            read_version(storage, address, At::Version(number)).await?
                        }
                        None => None,
                    };
                    let mut earlier =
                        earlier.unwrap_or(Version { info: VersionInfo::default(), value: None });
                    if withheld.is_some() || !cancelled.is_empty() {
                        deliveries::withhold(
                            storage,
                            address,
                            &mut earlier.info.ledger,
                            &cancelled,
                            withheld,
                        )
                        .await?;
                    }
                    let mut version = as_new_version(earlier, stamp);
                    // So that undoing it is refused for one side alone.
                    version.annotations.linked = past.partners.into_iter().collect();
                    Ok(version)
                })
            });
        InFlight { request, bytes }
    }

    /// The time that names this job, which is the same in each run.
    fn asked_for(&self) -> Result<Time> {
        match (&self.records.selection, self.at) {
            (Selection::Key(key), at) => {
                let time = self.records.version_of(key, at).wait()?.info.time;
                Ok(if let At::Time(moment) = at { moment } else { time })
            }
            _ if self.partners == Partners::Leave => {
                Err(Error::invalid("a rollback cannot leave partners out"))
            }
            (_, At::Time(moment)) if moment > self.records.now() + CLOCK_SLACK => {
                Err(Error::invalid(format_args!("{moment} is in the future")))
            }
            (_, At::Time(moment)) => Ok(moment),
            _ => Err(Error::invalid("a rollback needs a time")),
        }
    }

    /// For a version, the last moment at which it was current, so that partners lose the least.
    fn moment(&self) -> Result<Time> {
        let time = self.asked_for()?;
        let (Selection::Key(key), At::Version(number)) = (self.records.selection.clone(), self.at)
        else {
            return Ok(time);
        };
        let range = HistoryRange {
            times: HistoryRange::ALL_TIMES,
            order: Order::OldestFirst,
            after: Some(number),
            limit: 1,
        };
        let next = self.records.start(move |turn| async move {
            turn.query(|backend| backend.history(&key, &range)).await
        });
        let next = next.wait()?.pop().filter(|next| next.number == number + 1);
        Ok(next.map_or(time, |next| next.time - Duration::from_micros(1)))
    }
}
