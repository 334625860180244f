//! The engine on a simulated disk, driven by hand.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use futures_util::FutureExt;
use pollster::block_on;

use super::super::upkeep::inspect;
use super::super::{Crash, Embedded, Machine, Settings, SimulatedDisk, Stepper};
use crate::backend::conformance::driver::Driver;
use crate::backend::{Backend, Commit, Compacted, Findings, Remnant, Verdict, Write};
use crate::error::Result;
use crate::host::{Clock, Host, ManualClock, Random};
use crate::record::Patterns;

pub(super) struct Rig {
    pub(super) machine: Machine,
    pub(super) clock: ManualClock,
    pub(super) settings: Settings,
    random: Random,
}

/// Reads go through its [`Driver`], whose commits would wait for a writer.
pub(super) struct Opened {
    driver: Driver,
    pub(super) storage: Arc<Embedded>,
    pub(super) stepper: Stepper,
}

impl Rig {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            machine: Machine::new(seed),
            clock: ManualClock::new(),
            settings: Settings::CRAMPED,
            random: Random::from_seed(seed),
        }
    }

    pub(super) fn disk(&self) -> &SimulatedDisk {
        &self.machine.disk
    }

    fn host(&self) -> Host {
        Host { clock: Clock::Manual(self.clock.clone()), random: self.random.clone() }
    }

    pub(super) fn try_open(&self) -> Result<Opened> {
        let (storage, stepper) = self.machine.open_with(self.settings, self.host())?;
        let storage = Arc::new(storage);
        let driver = Driver::with_id(storage.clone(), self.clock.clone(), self.random.id());
        Ok(Opened { driver, storage, stepper })
    }

    #[track_caller]
    pub(super) fn open(&self) -> Opened {
        self.try_open().unwrap()
    }

    #[track_caller]
    pub(super) fn restart(&self, crash: Crash) -> Opened {
        self.disk().crash(crash);
        self.open()
    }

    /// Another machine, with nothing on its disk.
    pub(super) fn neighbour(&self) -> Self {
        Self { clock: self.clock.clone(), ..Self::new(self.random.number().into()) }
    }

    /// Another machine with the same files.
    pub(super) fn twin(&self) -> Self {
        let mut twin = self.neighbour();
        twin.machine.sled = self.machine.sled.copy();
        self.disk()
            .files()
            .into_iter()
            .for_each(|(name, bytes)| twin.disk().replace_file(&name, Some(bytes)));
        twin
    }

    pub(super) fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.disk().files().remove(name).unwrap();
        change(&mut bytes);
        self.disk().replace_file(name, Some(bytes));
    }

    pub(super) fn verify_closed(&self) -> Result<Findings> {
        inspect(self.machine.site(), Settings::CRAMPED, &self.host(), None)
    }

    pub(super) fn salvage(&self) -> Result<(Self, Findings)> {
        let to = self.neighbour();
        let findings = inspect(
            self.machine.site(),
            Settings::CRAMPED,
            &self.host(),
            Some(to.machine.site().disk),
        )?;
        super::super::upkeep::conclude(&*to.machine.site().disk, Ok(()))?;
        Ok((to, findings))
    }
}

impl Opened {
    pub(super) fn send_now(&self, commit: &Commit) -> Result<Verdict> {
        let mut reply = self.storage.commit(commit);
        (&mut reply).now_or_never().unwrap_or_else(|| {
            self.stepper.write();
            block_on(reply)
        })
    }

    pub(super) fn put(&self, writes: impl Into<Vec<Write>>) -> Result<Verdict> {
        self.send_now(&self.prepare(0, writes))
    }

    pub(super) fn compact(&self) -> Result<Compacted> {
        self.compact_while(|| {})
    }

    pub(super) fn compact_while(&self, meanwhile: impl FnMut()) -> Result<Compacted> {
        self.stepper.upkeep.lock().keeper.compact(&mut pausing(meanwhile))
    }

    pub(super) fn purge_while(&self, patterns: &Patterns, meanwhile: impl FnMut()) -> Result<()> {
        self.stepper.upkeep.lock().keeper.purge(patterns, &mut pausing(meanwhile))
    }

    pub(super) fn remnants(&self, patterns: &Patterns) -> BTreeSet<Remnant> {
        self.stepper.upkeep.lock().keeper.find_remnants(patterns, &mut || Ok(())).unwrap()
    }

    pub(super) fn verify_while(&self, meanwhile: impl FnMut()) -> Result<Findings> {
        self.stepper.upkeep.lock().keeper.inspect(None, &mut pausing(meanwhile))
    }

    pub(super) fn backup_while(&self, to: &Rig, meanwhile: impl FnMut()) -> Result<Findings> {
        self.stepper.upkeep.lock().keeper.backup(to.machine.site().disk, &mut pausing(meanwhile))
    }
}

pub(super) fn pausing(mut meanwhile: impl FnMut()) -> impl FnMut() -> Result<()> {
    move || {
        meanwhile();
        Ok(())
    }
}

impl Deref for Opened {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        &self.driver
    }
}
