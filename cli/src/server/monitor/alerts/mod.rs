//! When an alert fires, and when it is over. Times are counted from the start of the watching.

mod roll;

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use bytesize::ByteSize;
use uuid::Uuid;

use self::roll::Roll;
use super::vitals::{Pulse, SILENCE, Vitals};
use crate::server::settings::Thresholds;

/// Longer than a request's retries and the pause between two reports, so that an outage shows no gaps.
const FAILURE_WINDOW: Duration = Duration::from_secs(30);
const GROWTH_WINDOW: Duration = Duration::from_secs(60 * 60);
/// So that an outage of many servers does not make an alert for each.
const BETWEEN_REPEATS: Duration = Duration::from_secs(5 * 60);
/// So that a figure which hovers at its threshold makes one alert.
const CALM_BEFORE_THE_END: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlertKind {
    Failures,
    StaleSaves,
    StorageGrowth,
    NearQuota,
    OverQuota,
    PendingErasure,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    Fired(AlertKind, String),
    Resolved(AlertKind),
}

pub struct Alerts {
    thresholds: Thresholds,
    states: [State; AlertKind::ALL.len()],
    /// Each server's requests and failures.
    counts: HashMap<Uuid, Window<(u64, u64)>>,
    sizes: Window<u64>,
    roll: Roll,
    /// When `stale_saves` last fired, and for which servers.
    told_of_stale: (Duration, HashSet<Uuid>),
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Quiet,
    Breached {
        since: Duration,
    },
    Firing {
        last_breach: Duration,
    },
}

/// A figure's recent values, oldest first.
#[derive(Default)]
struct Window<T>(VecDeque<(Duration, T)>);

impl AlertKind {
    pub const ALL: [Self; 6] = [
        Self::Failures,
        Self::StaleSaves,
        Self::StorageGrowth,
        Self::NearQuota,
        Self::OverQuota,
        Self::PendingErasure,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failures => "failures",
            Self::StaleSaves => "stale_saves",
            Self::StorageGrowth => "storage_growth",
            Self::NearQuota => "near_quota",
            Self::OverQuota => "over_quota",
            Self::PendingErasure => "pending_erasure",
        }
    }
}

impl<T: Copy> Window<T> {
    /// Adds `value`, and returns the oldest within `length` of it.
    fn slide(&mut self, now: Duration, length: Duration, value: T) -> T {
        while self.0.pop_front_if(|(time, _)| *time + length < now).is_some() {}
        self.0.push_back((now, value));
        self.0.front().map_or(value, |(_, oldest)| *oldest)
    }
}

impl Alerts {
    pub(super) fn new(thresholds: Thresholds) -> Self {
        let (states, counts, sizes, roll, told_of_stale) = Default::default();
        Self { thresholds, states, counts, sizes, roll, told_of_stale }
    }

    pub fn firing(&self) -> Vec<AlertKind> {
        let is_firing = |kind: &_| matches!(self.states[*kind as usize], State::Firing { .. });
        AlertKind::ALL.into_iter().filter(is_firing).collect()
    }

    pub fn look(&mut self, now: Duration, vitals: &Vitals) -> Vec<Change> {
        let step = |kind| {
            let (breach, must_last) = match kind {
                AlertKind::Failures => (self.failures(now, vitals), self.thresholds.failures_for),
                AlertKind::StaleSaves => (self.stale_saves(now, vitals), Duration::ZERO),
                AlertKind::StorageGrowth => (self.growth(now, vitals), Duration::ZERO),
                AlertKind::NearQuota => (self.quota(vitals, 80), Duration::ZERO),
                AlertKind::OverQuota => (self.quota(vitals, 100), Duration::ZERO),
                AlertKind::PendingErasure => (self.erasure(vitals), Duration::ZERO),
            };
            self.states[kind as usize].step(kind, now, breach, must_last)
        };
        AlertKind::ALL.into_iter().filter_map(step).collect()
    }

    fn failures(&mut self, now: Duration, vitals: &Vitals) -> Option<String> {
        self.counts.retain(|run, _| vitals.servers.iter().any(|server| server.run == *run));
        let failing = vitals.servers.iter().filter_map(|server| {
            let Pulse { name, run, requests, failures, .. } = server;
            let window = self.counts.entry(*run).or_default();
            let before = window.slide(now, FAILURE_WINDOW, (*requests, *failures));
            let (all, failed) =
                (requests.saturating_sub(before.0), failures.saturating_sub(before.1));
            (failed > 0 && failed * 100 >= all * self.thresholds.failure_percent).then(|| {
                format!(
                    "{failed} of {all} requests of server {name:?} failed in {FAILURE_WINDOW:?}"
                )
            })
        });
        let trouble = vitals.trouble.iter().map(|trouble| format!("the vault fails: {trouble}"));
        summary(trouble.chain(failing))
    }

    fn stale_saves(&mut self, now: Duration, vitals: &Vitals) -> Option<String> {
        let servers = self.roll.call(now, &vitals.servers);
        let with_cause = |server: &Pulse| Some((server.run, self.staleness(now, server)?));
        let mut stale = Vec::from_iter(servers.iter().filter_map(with_cause));
        let (state, (told_at, told)) =
            (&mut self.states[AlertKind::StaleSaves as usize], &mut self.told_of_stale);
        // A dead server keeps it on, and must not hide the next one. So that comes first, and fires it anew.
        stale.sort_by_key(|(run, _)| told.contains(run));
        let has_news = stale.first().is_some_and(|(run, _)| !told.contains(run));
        if has_news && now >= *told_at + BETWEEN_REPEATS {
            *state = State::Quiet;
        }
        if matches!(state, State::Quiet) {
            (*told_at, *told) = (now, stale.iter().map(|(run, _)| *run).collect());
        }
        summary(stale.into_iter().map(|(_, cause)| cause))
    }

    fn staleness(&self, now: Duration, server: &Pulse) -> Option<String> {
        let Pulse { name, sessions, oldest_unsaved, report_age, .. } = server;
        // Nobody had asked for a report before the watching began.
        let silence = now.min(*report_age);
        if *sessions > 0 && silence >= self.thresholds.unsaved.max(SILENCE) {
            let seconds = silence.as_secs();
            return Some(format!("server {name:?} has players, and was silent for {seconds}s"));
        }
        (*oldest_unsaved >= self.thresholds.unsaved)
            .then(|| format!("server {name:?} has had an unsaved change for {oldest_unsaved:.0?}"))
    }

    fn erasure(&self, vitals: &Vitals) -> Option<String> {
        let wait = vitals.erasure_wait.filter(|wait| *wait >= self.thresholds.erasure)?;
        Some(format!("a request for erasure is not finished after {wait:.0?}"))
    }

    fn growth(&mut self, now: Duration, vitals: &Vitals) -> Option<String> {
        let size = vitals.value_bytes?;
        let growth = ByteSize(size.saturating_sub(self.sizes.slide(now, GROWTH_WINDOW, size)));
        (growth >= self.thresholds.growth.max(ByteSize(1)))
            .then(|| format!("the values grew by {growth} within an hour, to {}", ByteSize(size)))
    }

    fn quota(&self, vitals: &Vitals, percent: u128) -> Option<String> {
        let (used, quota) = (ByteSize(vitals.disk_bytes?), self.thresholds.quota?);
        (u128::from(used.0) * 100 >= u128::from(quota.0) * percent)
            .then(|| format!("the vault takes {used}, and its quota is {quota}"))
    }
}

impl State {
    fn step(
        &mut self,
        kind: AlertKind,
        now: Duration,
        breach: Option<String>,
        must_last: Duration,
    ) -> Option<Change> {
        let since = if let Self::Breached { since } = *self { since } else { now };
        let change;
        (*self, change) = match (*self, breach) {
            (Self::Firing { .. }, Some(_)) => (Self::Firing { last_breach: now }, None),
            (Self::Firing { last_breach }, None) if now < last_breach + CALM_BEFORE_THE_END => {
                (*self, None)
            }
            (Self::Firing { .. }, None) => (Self::Quiet, Some(Change::Resolved(kind))),
            (_, Some(why)) if now >= since + must_last => {
                (Self::Firing { last_breach: now }, Some(Change::Fired(kind, why)))
            }
            (_, Some(_)) => (Self::Breached { since }, None),
            (_, None) => (Self::Quiet, None),
        };
        change
    }
}

/// The first of `findings`, and how many more there are.
fn summary(mut findings: impl Iterator<Item = String>) -> Option<String> {
    let first = findings.next()?;
    Some(match findings.count() {
        0 => first,
        more => format!("{first} (and {more} more)"),
    })
}

#[cfg(test)]
mod tests;
