//! What the `recovery` fuzz target needs beyond a simulation.

use std::cell::Cell;

use super::upkeep::{conclude, inspect};
use super::{Machine, Settings, SimulatedDisk};
use crate::backend::Findings;
use crate::error::Result;
use crate::host::{Clock, Host, ManualClock, Random};

thread_local! {
    pub(super) static IGNORES_CHECKSUMS: Cell<bool> = const { Cell::new(false) };
}

/// Lets any bytes reach the code behind the checksums, which a fuzzer could never match.
pub fn ignore_checksums(ignore: bool) {
    IGNORES_CHECKSUMS.set(ignore);
}

/// Salvages the vault on `from` onto the empty disk `to`.
pub fn salvage(from: &SimulatedDisk, to: &SimulatedDisk) -> Result<Findings> {
    let site = |disk: &SimulatedDisk| Machine { disk: disk.clone(), ..Machine::new(0) }.site();
    let host = Host { clock: Clock::Manual(ManualClock::new()), random: Random::from_seed(0) };
    let findings = inspect(site(from), Settings::CRAMPED, &host, Some(site(to).disk))?;
    conclude(&*site(to).disk, Ok(())).map(|()| findings)
}
