//! The last day of figures and the last alerts, in memory, for the console's overview.

mod rates;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use playervault::Metrics;
use serde::Serialize;
use uuid::Uuid;

use self::rates::Rates;
use super::alerts::Change;
use super::vitals::{SILENCE, report_age};
use super::{Monitor, Observation};

/// As often as the other processes report.
const SAMPLE_EVERY: Duration = Duration::from_secs(5);
const SAMPLES_KEPT: usize = 24 * 60 * 60 / SAMPLE_EVERY.as_secs() as usize;
const ALERTS_KEPT: usize = 20;
const MOST_POINTS: usize = 180;

#[derive(Default)]
pub struct Recent {
    samples: VecDeque<Sample>,
    /// Each server's last report, and its rates up to that. Reports and samples are not in step.
    reports: HashMap<Uuid, (Metrics, Rates)>,
    /// Newest first.
    alerts: VecDeque<Alert>,
}

#[derive(Clone)]
struct Sample {
    time: SystemTime,
    rates: Rates,
    sessions: u64,
    value_bytes: Option<u64>,
    disk_bytes: Option<u64>,
}

#[derive(Clone, Serialize)]
struct Alert {
    name: &'static str,
    why: String,
    since: String,
    until: Option<String>,
}

#[derive(Serialize)]
pub struct Overview {
    points: Vec<Point>,
    alerts: Vec<Alert>,
    servers: Vec<Server>,
    trouble: Option<String>,
    stores: Option<u64>,
    keys: Option<u64>,
}

#[derive(Serialize)]
struct Point {
    unix_ms: u64,
    #[serde(flatten)]
    rates: Rates,
    p50_ms: Option<f32>,
    p95_ms: Option<f32>,
    p99_ms: Option<f32>,
    sessions: u64,
    value_bytes: Option<u64>,
    disk_bytes: Option<u64>,
}

#[derive(Serialize)]
struct Server {
    name: String,
    sessions: u64,
    queued: u64,
    oldest_unsaved_ms: f64,
    is_silent: bool,
}

impl Recent {
    pub(super) fn note(&mut self, own: &Metrics, seen: &Observation, changes: &[Change]) {
        changes.iter().for_each(|change| self.note_alert(change, own.taken.to_string()));
        let time = SystemTime::from(own.taken);
        let is_recent =
            |last: &Sample| time.duration_since(last.time).is_ok_and(|it| it < SAMPLE_EVERY);
        if self.samples.back().is_some_and(is_recent) {
            return;
        }
        let mut before = std::mem::take(&mut self.reports);
        let (mut all, mut sessions) = (Rates::default(), 0);
        for report in [own].into_iter().chain(&seen.others) {
            let rates = match before.remove(&report.run) {
                Some((last, rates)) => Rates::between(&last, report).unwrap_or(rates),
                None => Rates::default(),
            };
            if report_age(report, own) < SILENCE {
                all.add(&rates, 1.0);
                sessions += report.sessions;
            }
            self.reports.insert(report.run, (report.clone(), rates));
        }
        if self.samples.len() == SAMPLES_KEPT {
            self.samples.pop_front();
        }
        let value_bytes = seen.usage.map(|usage| usage.value_bytes);
        let disk_bytes = seen.usage.and_then(|usage| usage.disk_bytes);
        self.samples.push_back(Sample { time, rates: all, sessions, value_bytes, disk_bytes });
    }

    fn note_alert(&mut self, change: &Change, now: String) {
        match change {
            Change::Fired(kind, why) => {
                let alert = Alert { name: kind.name(), why: why.clone(), since: now, until: None };
                self.alerts.push_front(alert);
            }
            Change::Resolved(kind) => {
                let fired = self.alerts.iter_mut().filter(|alert| alert.name == kind.name());
                fired.for_each(|alert| _ = alert.until.get_or_insert_with(|| now.clone()));
            }
        }
        // One that is still on stays, however old it is.
        let oldest_over = self.alerts.iter().rposition(|alert| alert.until.is_some());
        if let Some(index) = oldest_over.filter(|_| self.alerts.len() > ALERTS_KEPT) {
            self.alerts.remove(index);
        }
    }

    /// Oldest first. Over a long span, each point is the mean of several samples.
    fn points(&self, span: Duration) -> Vec<Point> {
        let Some(newest) = self.samples.back() else { return Vec::new() };
        let is_within =
            |sample: &&Sample| newest.time.duration_since(sample.time).is_ok_and(|age| age <= span);
        let samples = Vec::from_iter(self.samples.iter().filter(is_within));
        let merged = samples.rchunks(samples.len().div_ceil(MOST_POINTS)).rev();
        merged.filter_map(Point::of).collect()
    }
}

impl Point {
    fn of(samples: &[&Sample]) -> Option<Self> {
        let Sample { time, sessions, value_bytes, disk_bytes, .. } = **samples.last()?;
        let mut rates = Rates::default();
        samples.iter().for_each(|sample| rates.add(&sample.rates, 1.0 / samples.len() as f32));
        let [p50_ms, p95_ms, p99_ms] = [0.5, 0.95, 0.99].map(|share| rates.latency_ms(share));
        let unix_ms = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis() as u64;
        Some(Self { unix_ms, rates, p50_ms, p95_ms, p99_ms, sessions, value_bytes, disk_bytes })
    }
}

impl Monitor {
    pub fn overview(&self, span: Duration) -> Overview {
        let (seen, now) = (self.seen.lock().clone(), SystemTime::now());
        let server = |report: &Metrics| Server {
            name: report.server.clone(),
            sessions: report.sessions,
            queued: report.queued,
            oldest_unsaved_ms: report.oldest_unsaved.as_secs_f64() * 1000.0,
            is_silent: now.duration_since(report.taken.into()).is_ok_and(|age| age >= SILENCE),
        };
        let recent = self.recent.lock();
        Overview {
            points: recent.points(span),
            alerts: recent.alerts.clone().into(),
            servers: seen.others.iter().map(server).collect(),
            trouble: seen.trouble,
            stores: seen.usage.map(|usage| usage.stores),
            keys: seen.usage.map(|usage| usage.keys),
        }
    }
}

#[cfg(test)]
mod tests;
