//! When the upkeep thread compacts by itself, and how hard it works.

use std::time::{Duration, Instant};

use super::super::Engine;
use super::{Keeper, Pause};
use crate::error::ErrorKind;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(60 * 60);
/// Even a quiet vault is compacted this often, so that its history expires.
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// But not by a tool that has it open for a moment.
const SETTLING_IN: Duration = Duration::from_secs(10 * 60);
/// Background compaction works for this long, and then rests for twice as long.
const STINT: Duration = Duration::from_millis(10);
/// Compaction starts while the disk has this many times the log's size left.
const LOGS_OF_ROOM: u64 = 8;

pub(in super::super) struct Schedule {
    pub(in super::super) keeper: Keeper,
    /// Both are uptimes.
    opened: Duration,
    no_compaction_before: Duration,
}

impl Schedule {
    pub(in super::super) fn new(keeper: Keeper) -> Self {
        let opened = keeper.engine.host.clock.uptime();
        Self { keeper, opened, no_compaction_before: opened }
    }

    /// The upkeep thread, until the vault closes.
    pub(in super::super) fn keep_working(mut self) {
        let engine = self.keeper.engine.clone();
        loop {
            let (behind_at, mut started) =
                (self.log_worth_compacting().saturating_mul(2), Instant::now());
            let mut take_it_easy = || {
                if started.elapsed() >= STINT {
                    let is_urgent =
                        engine.segments.closed_sizes().total >= behind_at || engine.space.is_lent();
                    engine.chores.rest(if is_urgent { Duration::ZERO } else { 2 * STINT })?;
                    started = Instant::now();
                }
                Ok(())
            };
            match engine.chores.next() {
                Some(chore) => chore(&mut self.keeper, &mut || engine.chores.rest(Duration::ZERO)),
                None => self.compact_if_due(&mut take_it_easy),
            }
            if engine.chores.idle(MINUTE).is_err() {
                return self.keeper.note_time_and_tidy();
            }
        }
    }

    /// One round of that thread, with no rest. Returns whether it did a chore.
    pub(in super::super) fn step(&mut self, pause: Pause<'_>) -> bool {
        let Some(chore) = self.keeper.engine.chores.next() else {
            self.compact_if_due(pause);
            return false;
        };
        chore(&mut self.keeper, pause);
        true
    }

    /// Compaction rewrites the archive, so the log must outgrow that first. Each byte is then
    /// rewritten about twice, however large the vault is.
    fn log_worth_compacting(&self) -> u64 {
        let Keeper { engine, manifest, .. } = &self.keeper;
        engine.settings.compaction_bytes.max(manifest.sizes().total)
    }

    fn compact_if_due(&mut self, pause: Pause<'_>) {
        self.keeper.note_time_and_tidy();
        let Engine { host, segments, space, chores, .. } = &*self.keeper.engine.clone();
        let (uptime, log_bytes) = (host.clock.uptime(), segments.closed_sizes().total);
        if uptime < self.no_compaction_before {
            return;
        }
        let is_short_of_room =
            chores.take_full_disk() || space.available() / LOGS_OF_ROOM < log_bytes;
        let is_stale = uptime >= self.opened + SETTLING_IN
            && host.clock.now().distance(self.keeper.manifest.compacted) >= DAY;
        if !(is_short_of_room || is_stale || log_bytes >= self.log_worth_compacting()) {
            return;
        }
        let wait = match self.keeper.compact(pause) {
            // Trying again at once would find nothing more to drop.
            Ok(_) if is_short_of_room => MINUTE,
            Ok(_) => Duration::ZERO,
            Err(error) if error.kind() == ErrorKind::Closed => Duration::ZERO,
            Err(error) => {
                tracing::error!(%error, "compaction failed, and the disk will fill until it works");
                if error.kind() == ErrorKind::Corrupt { HOUR } else { MINUTE }
            }
        };
        self.no_compaction_before = host.clock.after(wait);
    }
}
