#[cfg(unix)]
mod bad_clients;
mod owners;

use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{Local, Role};
use crate::backend::conformance::conformance_suite;
use crate::backend::conformance::driver::Driver;
use crate::backend::{IfMissing, OpenOptions};
use crate::error::Result;
use crate::host::{Clock, Host, ManualClock};

/// A directory for several processes, which run on one clock.
struct Machine {
    folder: TempDir,
    clock: ManualClock,
}

impl Machine {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), clock: ManualClock::new() }
    }

    fn try_open(&self, role: Role) -> Result<Local> {
        let (options, clock) = (OpenOptions { role, ..Default::default() }, self.clock.clone());
        Local::open(
            self.folder.path(),
            IfMissing::Create,
            options,
            &Host::new(Clock::Manual(clock)),
        )
    }

    fn open(&self, role: Role) -> Driver {
        Driver::new(Arc::new(self.try_open(role).unwrap()), self.clock.clone())
    }
}

/// For what another thread is about to do.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    ManualClock::new()
        .advance_until(Duration::ZERO, || holds().then_some(()))
        .expect("it never happened");
}

fn client_of_an_owner() -> ((Driver, Machine), Driver) {
    let machine = Machine::new();
    let (owner, client) = (machine.open(Role::Any), machine.open(Role::Client));
    ((owner, machine), client)
}

conformance_suite!(client_of_an_owner);
