//! The timed loop, and the repeats that turn runs into medians.

mod disk;
mod driver;
mod process;
mod rounds;

use std::path::Path;

use anyhow::Result;

use crate::engines::Engine;

pub use disk::{bytes_on_disk, in_scratch_folder};
pub use driver::{IN_FLIGHT, Ticket, Timing, drive};
pub use process::{PeakMemory, processor_time, resident_bytes};
pub use rounds::{Summary, compete};

/// Work that any engine can do.
pub trait Workload {
    /// Does the untimed preparation that all runs of `E` can share.
    fn trial<E: Engine>(&self) -> Result<Trial<'_>>;
}

/// One run in an empty folder, including the check of what it stored.
pub type Trial<'a> = Box<dyn Fn(&Path) -> Result<Sample> + 'a>;

/// An engine that is ready to run a workload.
pub struct Entrant<'a> {
    pub engine: &'static str,
    is_peer: bool,
    trial: Trial<'a>,
}

impl<'a> Entrant<'a> {
    pub fn new<E: Engine>(workload: &'a impl Workload) -> Result<Self> {
        Ok(Self { engine: E::NAME, is_peer: E::IS_PEER, trial: workload.trial::<E>()? })
    }
}

/// What one run measured.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub timing: Timing,
    /// After closing.
    pub disk_bytes: u64,
    pub peak_memory_bytes: u64,
}
