mod counts;
mod crashes;
mod damage;
mod expiry;
mod failing_disk;
mod model;
mod purge;
mod reopening;
mod rig;
mod threads;
mod upkeep;
mod workload;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{Embedded, Settings};
use crate::backend::IfMissing;
use crate::backend::conformance::conformance_suite;
use crate::backend::conformance::driver::Driver;
use crate::error::Result;
use crate::host::{Clock, Host, ManualClock};

/// With no compaction in the background, so that the files can be copied.
const CRAMPED: Settings = Settings { compaction_bytes: u64::MAX / 2, ..Settings::CRAMPED };

/// A vault's directory.
struct Site {
    directory: TempDir,
    settings: Settings,
    clock: ManualClock,
}

impl Site {
    fn new(settings: Settings) -> Self {
        Self { directory: tempfile::tempdir().unwrap(), settings, clock: ManualClock::new() }
    }

    fn host(&self) -> Host {
        Host::new(Clock::Manual(self.clock.clone()))
    }

    fn try_open(&self) -> Result<Driver> {
        let backend =
            Embedded::open(self.directory.path(), IfMissing::Create, self.settings, self.host())?;
        Ok(Driver::new(Arc::new(backend), self.clock.clone()))
    }

    #[track_caller]
    fn open(&self) -> Driver {
        self.try_open().unwrap()
    }

    fn opened(self) -> (Self, Driver) {
        let driver = self.open();
        (self, driver)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The files as they are now, without sled's: what a kill leaves to start from.
    fn as_if_killed(&self) -> Self {
        let copy = Self { clock: self.clock.clone(), ..Self::new(self.settings) };
        for entry in fs::read_dir(self.directory.path()).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if name.contains(".pv") && !name.starts_with('.') || name == "checkpoint" {
                fs::copy(self.file(&name), copy.file(&name)).unwrap();
            }
        }
        copy
    }
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

mod roomy {
    use super::*;

    fn open() -> (Site, Driver) {
        Site::new(Settings::default()).opened()
    }

    conformance_suite!(open);
}

mod cramped {
    use super::*;

    fn open() -> (Site, Driver) {
        Site::new(Settings::CRAMPED).opened()
    }

    conformance_suite!(open);
}
