//! The engine without its threads, on a simulated disk.

use std::sync::Arc;

use parking_lot::Mutex;

use super::index::SimulatedSled;
use super::recovery::Site;
use super::upkeep::{Pause, Schedule};
use super::{Embedded, Engine, Settings, SimulatedDisk};
use crate::error::Result;
use crate::host::Host;

/// What outlives a simulated crash.
#[derive(Clone)]
pub(crate) struct Machine {
    pub(crate) disk: SimulatedDisk,
    pub(super) sled: SimulatedSled,
}

/// Does the work of the engine's threads, when it is told to.
pub(crate) struct Stepper {
    pub(super) engine: Arc<Engine>,
    pub(super) upkeep: Mutex<Schedule>,
}

impl Machine {
    pub(crate) fn new(seed: u64) -> Self {
        Self { disk: SimulatedDisk::new(seed), sled: SimulatedSled::default() }
    }

    pub(super) fn site(&self) -> Site {
        let mount = self.disk.mount();
        Site { cold: self.sled.on(mount.clone()), disk: Arc::new(mount) }
    }

    pub(crate) fn open(&self, host: Host) -> Result<(Embedded, Stepper)> {
        self.open_with(Settings::CRAMPED, host)
    }

    pub(super) fn open_with(&self, settings: Settings, host: Host) -> Result<(Embedded, Stepper)> {
        let (engine, upkeep) = Engine::open(&self.site(), settings, host)?;
        let backend = Embedded { engine: engine.clone(), threads: Mutex::new(None) };
        Ok((backend, Stepper { engine, upkeep: Mutex::new(upkeep) }))
    }
}

impl Stepper {
    /// Writes one group of the commits that are waiting, and returns whether there were any.
    pub(crate) fn write(&self) -> bool {
        self.engine.gate.waiting_group().map(|group| self.engine.write(group)).is_some()
    }

    pub(crate) fn checkpoint_if_due(&self) {
        if self.engine.checkpoint_is_due() {
            self.engine.index.checkpoint();
        }
    }

    /// Does a chore that is waiting, or a compaction that is due, and returns whether there was a
    /// chore. The other steps can be taken within `pause`.
    pub(crate) fn tend(&self, pause: Pause<'_>) -> bool {
        self.upkeep.try_lock().is_some_and(|mut upkeep| upkeep.step(pause))
    }

    /// Closes the files cleanly.
    pub(crate) fn close(&self) {
        self.engine.chores.close();
        self.upkeep.lock().keeper.note_time_and_tidy();
        self.engine.gate.close();
        while self.write() {}
        self.engine.finish();
    }
}

impl Drop for Stepper {
    /// From now on, whoever still has the backend gets errors instead of waiting for a step.
    fn drop(&mut self) {
        self.engine.chores.close();
        self.engine.gate.abandon();
    }
}
