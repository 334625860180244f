//! The servers to watch: those that report, and those that died with players and have not been replaced.

use std::collections::BTreeMap;
use std::time::Duration;

use uuid::Uuid;

use crate::server::monitor::vitals::Pulse;

/// The vault drops a report after 5 minutes. One that goes well before that was taken back at a shutdown.
const EXPIRED_AFTER: Duration = Duration::from_secs(4 * 60);

#[derive(Default)]
pub struct Roll(BTreeMap<Uuid, Known>);

struct Known {
    pulse: Pulse,
    first_seen: Duration,
    last_seen: Duration,
}

impl Roll {
    pub fn call(&mut self, now: Duration, reporting: &[Pulse]) -> Vec<Pulse> {
        for pulse in reporting {
            let first_seen = self.0.get(&pulse.run).map_or(now, |known| known.first_seen);
            self.0.insert(pulse.run, Known { pulse: pulse.clone(), first_seen, last_seen: now });
        }
        let is_over = |known: &&Known| known.last_seen < now && !self.is_missed(known, now);
        let over = Vec::from_iter(self.0.values().filter(is_over).map(|known| known.pulse.run));
        self.0.retain(|run, _| !over.contains(run));
        let aged = |known: &Known| Pulse { report_age: known.silence(now), ..known.pulse.clone() };
        self.0.values().map(aged).collect()
    }

    fn is_missed(&self, gone: &Known, now: Duration) -> bool {
        let last_report = gone.last_seen.saturating_sub(gone.pulse.report_age);
        let replaces_it = |other: &Known| {
            other.pulse.name == gone.pulse.name
                && other.last_seen == now
                && other.first_seen >= last_report
        };
        gone.pulse.sessions > 0
            && gone.silence(now) >= EXPIRED_AFTER
            && !self.0.values().any(replaces_it)
    }
}

impl Known {
    fn silence(&self, now: Duration) -> Duration {
        self.pulse.report_age + now.saturating_sub(self.last_seen)
    }
}
