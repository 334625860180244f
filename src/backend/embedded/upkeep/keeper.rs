//! The owner of the manifest: shows a new archive to readers, and deletes what it leaves out.

use std::sync::Arc;
use std::time::Duration;

use super::super::Engine;
use super::super::archive::{Archive, Manifest};

use crate::error::Result;
use crate::host::Time;

/// The manifest is saved this often for the sake of the time in it.
const SAVED_EVERY: Duration = Duration::from_secs(60 * 60);

pub(in super::super) struct Keeper {
    pub(super) engine: Arc<Engine>,
    /// What readers see. The files may be behind.
    pub(super) manifest: Manifest,
    /// The wall clock when both files last had `manifest`, or `None` if they may differ from it.
    saved: Option<Time>,
    is_swept: bool,
    /// An uptime.
    noted_time: Duration,
}

impl Keeper {
    pub(in super::super) fn new(
        engine: Arc<Engine>,
        mut manifest: Manifest,
        is_saved: bool,
    ) -> Self {
        let saved = is_saved.then(|| manifest.ageing.now());
        let noted_time = engine.host.clock.uptime();
        manifest.ageing.observe(engine.host.clock.now(), Duration::ZERO);
        let mut keeper = Self { engine, manifest, saved, is_swept: false, noted_time };
        keeper.note_time_and_tidy();
        keeper
    }

    /// Notes the time, so that a later jump of the clock is seen as one.
    pub(in super::super) fn note_time_and_tidy(&mut self) {
        let clock = &self.engine.host.clock;
        let (now, uptime) = (clock.now(), clock.uptime());
        self.manifest.ageing.observe(now, uptime.saturating_sub(self.noted_time));
        self.noted_time = uptime;
        self.saved = self.saved.filter(|saved| now.distance(*saved) < SAVED_EVERY);
        if let Err(error) = self.tidy() {
            tracing::warn!(%error, "the manifest was not saved");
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
        self.note_time_and_tidy();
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
