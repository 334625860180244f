//! Which superseded versions are kept.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Address, Ageing, Cause, Reserved, VersionInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// For how long versions are kept by default, and a deleted store can be brought back.
pub(crate) const DEFAULT_HISTORY: Duration = DAY.saturating_mul(30);
const MAX_STEPS: usize = 16;
const MAX_SNAPSHOTS: usize = 32;

/// For how long a store keeps the versions that newer ones have superseded.
///
/// The current version of a key and its pinned ones always stay. By default the others stay for 30
/// days, but autosaves are thinned: after 15 minutes to the last of each 5 minutes, and after a
/// day to the last of each hour.
///
/// ```
/// # use std::time::Duration;
/// let day = Duration::from_secs(24 * 60 * 60);
/// let a_year = playervault::Retention::default().keep_for(365 * day).thin_after(30 * day, day);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Retention {
    keep_for: Option<Duration>,
    /// In order of age.
    thinning: Vec<Thinning>,
    /// The moments whose versions are not thinned, oldest first. Only a stored policy has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    snapshots: Vec<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Thinning {
    after: Duration,
    one_per: Duration,
}

/// What retention does with one version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Keep,
    /// It goes, and the version before it stands in for it.
    Thin,
    /// It goes, and nothing is known of its time any more.
    Expire,
}

/// A version that is no longer current.
pub(crate) struct Superseded<'a> {
    pub(crate) version: &'a VersionInfo,
    /// The next version that still exists.
    pub(crate) next: &'a VersionInfo,
    pub(crate) is_pinned: bool,
    pub(crate) follows_a_kept_version: bool,
}

impl Default for Retention {
    fn default() -> Self {
        Self::everything()
            .keep_for(DEFAULT_HISTORY)
            .thin_after(15 * MINUTE, 5 * MINUTE)
            .thin_after(DAY, HOUR)
    }
}

impl Retention {
    /// Keeps every version for good.
    pub fn everything() -> Self {
        Self { keep_for: None, thinning: Vec::new(), snapshots: Vec::new() }
    }

    /// Drops a version this long after it was superseded.
    pub fn keep_for(self, time: Duration) -> Self {
        Self { keep_for: Some(time), ..self }
    }

    /// Of the autosaves that were superseded at least `age` ago, keeps the last of each `period`.
    /// It replaces a step with the same `age`. There can be 16 steps.
    pub fn thin_after(mut self, age: Duration, period: Duration) -> Self {
        self.thinning.retain(|step| step.after != age);
        self.thinning.push(Thinning { after: age, one_per: period });
        self.thinning.sort_by_key(|step| step.after);
        self
    }

    /// `None` if it keeps versions for `time` already.
    pub(crate) fn lengthened_to(&self, time: Duration) -> Option<Self> {
        self.keep_for.filter(|own| *own < time).map(|_| self.clone().keep_for(time))
    }

    pub(crate) fn with_snapshot(mut self, moment: Time) -> Self {
        self.snapshots.drain(..self.snapshots.len().saturating_sub(MAX_SNAPSHOTS - 1));
        self.snapshots.push(moment);
        self
    }

    pub(crate) fn with_snapshots_of(self, other: Self) -> Self {
        Self { snapshots: other.snapshots, ..self }
    }

    /// The plain entry that holds the policy of `store`.
    pub(crate) fn address(store: &str) -> Address {
        Reserved::Retention.address(store)
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        if self.thinning.len() > MAX_STEPS {
            return Err(Error::invalid(format_args!("thinning takes at most {MAX_STEPS} steps")));
        }
        rmp_serde::to_vec_named(self).map_err(Error::invalid)
    }

    /// The policy in a store's entry, if it has one.
    pub(crate) fn decode(entry: Option<&[u8]>) -> Result<Self> {
        entry.map_or(Ok(Self::default()), rmp_serde::from_slice).map_err(|error| {
            Error::new(ErrorKind::Corrupt, format_args!("the retention policy is damaged: {error}"))
        })
    }

    pub(crate) fn fate(&self, superseded: &Superseded<'_>, ageing: &Ageing) -> Fate {
        let Superseded { version, next, is_pinned, follows_a_kept_version } = *superseded;
        if is_pinned {
            return Fate::Keep;
        }
        let age = ageing.age(next.time);
        if self.keep_for.is_some_and(|time| age >= time) {
            // A restore of the earlier version must still be able to see what it would cut in half.
            let guards_a_restore = follows_a_kept_version && version.has_partners();
            return if guards_a_restore { Fate::Keep } else { Fate::Expire };
        }
        let can_be_thinned = version.causes == Cause::Autosave.into()
            // Nothing could stand in for the version that made the key.
            && version.time != version.created
            && !self.snapshots.iter().any(|moment| (version.time..next.time).contains(moment))
            // Undoing any of these needs exactly the version before.
            && ![Cause::Admin, Cause::Restore, Cause::Import, Cause::Remove, Cause::Migration]
                .into_iter()
                .any(|cause| next.causes.contains(cause));
        let step = self.thinning.iter().rfind(|step| age >= step.after);
        if can_be_thinned && step.is_some_and(|step| step.joins(version.time, next.time)) {
            Fate::Thin
        } else {
            Fate::Keep
        }
    }
}

impl Thinning {
    /// Periods count from 1970, so that every compaction picks the same versions.
    fn joins(&self, earlier: Time, later: Time) -> bool {
        let period = i128::try_from(self.one_per.as_micros()).unwrap_or(i128::MAX).max(1);
        let number = |time: Time| i128::from(time.unix_micros()).div_euclid(period);
        number(earlier) == number(later)
    }
}
