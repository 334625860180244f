//! The owner of the manifest: decides when to compact, and deletes what is no longer needed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::super::Engine;
use super::super::archive::{Archive, Manifest};
use super::super::log::Position;
use super::Pause;
use super::survey::Source;
use crate::backend::Findings;
use crate::error::{ErrorKind, Result};
use crate::host::Time;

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

pub(in super::super) struct Keeper {
    pub(super) engine: Arc<Engine>,
    /// What readers see. The files may be behind.
    pub(super) manifest: Manifest,
    /// The wall clock when both files last had `manifest`, or `None` if they may differ from it.
    saved: Option<Time>,
    is_swept: bool,
    /// These three are uptimes.
    opened: Duration,
    looked_at_the_clock: Duration,
    no_compaction_before: Duration,
}

fn distance(a: Time, b: Time) -> Duration {
    a.since(b).max(b.since(a))
}

impl Keeper {
    pub(in super::super) fn new(
        engine: Arc<Engine>,
        mut manifest: Manifest,
        is_saved: bool,
    ) -> Self {
        let (saved, opened) = (is_saved.then(|| manifest.ageing.now()), engine.host.clock.uptime());
        manifest.ageing.observe(engine.host.clock.now(), Duration::ZERO);
        Self {
            engine,
            manifest,
            saved,
            is_swept: false,
            opened,
            looked_at_the_clock: opened,
            no_compaction_before: opened,
        }
    }

    /// The upkeep thread, until the vault closes.
    pub(in super::super) fn keep_working(mut self) {
        let engine = self.engine.clone();
        loop {
            match engine.chores.next() {
                Some(chore) => chore(&mut self, &mut || engine.chores.rest(Duration::ZERO)),
                None => {
                    let (behind_at, mut started) =
                        (2 * self.log_worth_compacting(), Instant::now());
                    self.compact_if_due(&mut || {
                        if started.elapsed() >= STINT {
                            let is_urgent = engine.segments.closed_sizes().total >= behind_at
                                || engine.space.is_lent();
                            engine.chores.rest(if is_urgent {
                                Duration::ZERO
                            } else {
                                2 * STINT
                            })?;
                            started = Instant::now();
                        }
                        Ok(())
                    });
                }
            }
            if engine.chores.idle(MINUTE).is_err() {
                return self.look_at_the_clock();
            }
        }
    }

    /// One round of that thread, with no rest. Returns whether it did a chore.
    pub(in super::super) fn step(&mut self, pause: Pause<'_>) -> bool {
        let Some(chore) = self.engine.chores.next() else {
            self.compact_if_due(pause);
            return false;
        };
        chore(self, pause);
        true
    }

    /// Compaction rewrites the archive, so the log must outgrow that first. The cost for each
    /// commit is then constant, however large the vault is.
    fn log_worth_compacting(&self) -> u64 {
        self.engine.settings.compaction_bytes.max(self.manifest.sizes().total)
    }

    fn compact_if_due(&mut self, pause: Pause<'_>) {
        self.look_at_the_clock();
        let Engine { host, segments, space, chores, .. } = &*self.engine.clone();
        let (uptime, log_bytes) = (host.clock.uptime(), segments.closed_sizes().total);
        if uptime < self.no_compaction_before {
            return;
        }
        let is_short_of_room =
            chores.take_full_disk() || space.available() / LOGS_OF_ROOM < log_bytes;
        let is_stale = uptime >= self.opened + SETTLING_IN
            && distance(self.manifest.compacted, self.manifest.ageing.now()) >= DAY;
        if !(is_short_of_room || is_stale || log_bytes >= self.log_worth_compacting()) {
            return;
        }
        let wait = match self.compact(pause) {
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

    /// Notes the time, so that a later jump of the clock is seen as one.
    pub(in super::super) fn look_at_the_clock(&mut self) {
        let clock = &self.engine.host.clock;
        let (now, uptime) = (clock.now(), clock.uptime());
        self.manifest.ageing.observe(now, uptime.saturating_sub(self.looked_at_the_clock));
        self.looked_at_the_clock = uptime;
        self.saved = self.saved.filter(|saved| distance(*saved, now) < HOUR);
        if let Err(error) = self.tidy() {
            tracing::warn!(%error, "the manifest was not saved");
        }
    }

    /// Keeps new deltas from resting on what was found to be lost.
    pub(super) fn distrust(&self, findings: &Findings) {
        findings.losses.iter().for_each(|loss| self.engine.versions.cache.distrust(&loss.address));
    }

    /// The vault as of `end`.
    pub(super) fn source<'a>(&'a self, archive: &'a Archive, end: Position) -> Source<'a> {
        let Engine { segments, settings, .. } = &*self.engine;
        Source {
            manifest: &self.manifest,
            archive,
            segments,
            end,
            witness: None,
            settings: *settings,
        }
    }

    /// Shows `manifest` to readers if `check` approves of it. No pin is staged in between.
    pub(super) fn install(
        &mut self,
        manifest: Manifest,
        check: impl FnOnce(&Archive) -> Result<()>,
    ) -> Result<()> {
        let mut shown = self.engine.versions.archive.write();
        let archive = Archive::new(&manifest, shown.packs.clone());
        check(&archive)?;
        *shown = archive;
        self.engine.space.note_packs(manifest.sizes());
        (self.manifest, self.saved, self.is_swept) = (manifest, None, false);
        Ok(())
    }

    /// Deletes the files of a pack that was not installed.
    pub(super) fn tidy_after_failure(&mut self) {
        self.is_swept = false;
        self.look_at_the_clock();
    }

    /// Saves the manifest, and only once both copies are durable deletes what it leaves out.
    pub(super) fn tidy(&mut self) -> Result<()> {
        let Engine { disk, space, segments, versions, .. } = &*self.engine;
        if self.saved.is_none() {
            space.even_if_full(|| self.manifest.save(&**disk))?;
            self.saved = Some(self.manifest.ageing.now());
        }
        if !self.is_swept {
            let (names, packs) = (disk.names()?, versions.archive.read().packs.clone());
            segments.drop_before(self.manifest.first_segment(), &names);
            packs.sweep(&names, |id| self.manifest.has_pack(id));
            // A file that comes back after a power cut is deleted again.
            self.is_swept = true;
        }
        Ok(())
    }
}
