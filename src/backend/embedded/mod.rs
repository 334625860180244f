//! The embedded backend: a checksummed log, an archive of its old part, and sled as a disposable
//! index over both.
//!
//! A commit is checked and encoded by its caller (`stage`), waits at the `gate`, and is appended
//! and synced with others by the `writer`. Only then does it show in the `index` (`publish`).
//! Later, `upkeep` moves what retention keeps of it into the `archive`. Reads are in `records` and
//! `entries`. `docs/storage.md` gives the format and the crash argument.

mod archive;
mod commit;
mod directory;
mod disk;
mod doubt;
mod engine;
mod entries;
mod format;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod gate;
mod head;
mod index;
mod log;
mod logged;
mod publish;
mod records;
mod recovery;
mod settings;
mod stage;
mod stepped;
mod totals;
mod upkeep;
mod versions;
mod vigil;
mod writer;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::future::ready;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use disk::{Crash, SimulatedDisk};
use parking_lot::Mutex;
pub(crate) use settings::Settings;
pub(crate) use stepped::{Machine, Stepper};
use tokio::sync::mpsc;
pub(super) use upkeep::{OnLoss, load};
pub(crate) use upkeep::{conclude_copy, salvage, verify_closed};

use self::directory::Directory;
#[cfg(unix)]
pub(super) use self::directory::OWNER_FILE;
use self::disk::FileAccess;
pub(super) use self::disk::io_error;
use self::engine::Engine;
use self::recovery::Site;
use super::transfer::{Dump, dump_from};
use super::{
    Backend, Commit, Compacted, Fetch, Findings, HistoryRange, IfMissing, PlainEntry, RecordState,
    Remnant, Reply, Scan, Span, Step, StoreInfo, Upkeep, Verdict, Version, Watched, closed,
    corrupt,
};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::host::{Host, Time};
use crate::record::{Address, At, Patterns, VersionInfo};

pub(crate) struct Embedded {
    engine: Arc<Engine>,
    /// Taken by `close`. A simulation has none, and does their work in steps.
    threads: Mutex<Option<Threads>>,
}

struct Threads {
    writer: Option<JoinHandle<()>>,
    upkeep: Option<JoinHandle<()>>,
    _directory: Directory,
}

impl Embedded {
    pub(crate) fn open(
        path: &Path,
        if_missing: IfMissing,
        settings: Settings,
        host: Host,
    ) -> Result<Self> {
        let directory = Directory::claim(path, if_missing, FileAccess::ReadWrite)?;
        Self::open_on(&directory.site(), directory, settings, host)
    }

    fn open_on(site: &Site, directory: Directory, settings: Settings, host: Host) -> Result<Self> {
        let (engine, schedule) = Engine::open(site, settings, host)?;
        let threads = Threads { writer: None, upkeep: None, _directory: directory };
        // Dropping it closes whatever has been started.
        let mut backend = Self { engine: engine.clone(), threads: Mutex::new(Some(threads)) };
        if let Some(threads) = backend.threads.get_mut() {
            let (writing, tending) = (engine.clone(), engine.clone());
            let (write, tend) = (move || engine.keep_writing(), || schedule.keep_working());
            threads.writer = Some(spawn("playervault-log", write, move || writing.gate.abandon())?);
            threads.upkeep =
                Some(spawn("playervault-upkeep", tend, move || tending.chores.close())?);
        }
        Ok(backend)
    }
}

/// `give_up` runs if `work` panics, so that nobody is left waiting for it.
fn spawn(
    name: &'static str,
    work: impl FnOnce() + Send + 'static,
    give_up: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>> {
    let run = move || {
        if let Err(error) = catch_panic(name, work) {
            tracing::error!(%error, "one of the storage's threads has stopped");
            give_up();
        }
    };
    let thread = thread::Builder::new().name(name.into()).spawn(run);
    thread.map_err(|error| io_error("cannot start a thread", &error))
}

impl Backend for Embedded {
    fn now(&self) -> Time {
        self.engine.host.clock.now()
    }

    fn read<'a>(&'a self, address: &'a Address, fetch: Fetch) -> Reply<'a, RecordState> {
        Box::pin(ready(self.engine.read(address, fetch)))
    }

    fn read_version<'a>(&'a self, address: &'a Address, at: At) -> Reply<'a, Option<Version>> {
        Box::pin(ready(self.engine.read_version(address, at)))
    }

    fn latest_at_hand(&self, address: &Address) -> Option<Version> {
        self.engine.latest_at_hand(address)
    }

    fn history<'a>(
        &'a self,
        address: &'a Address,
        range: &'a HistoryRange,
    ) -> Reply<'a, Vec<VersionInfo>> {
        Box::pin(ready(self.engine.history(address, range)))
    }

    fn scan_records<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, RecordState)>> {
        Box::pin(ready(self.engine.scan_records(scan)))
    }

    fn scan_stores<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<StoreInfo>> {
        Box::pin(ready(Ok(self.engine.index.stores(scan))))
    }

    fn read_entry<'a>(&'a self, address: &'a Address) -> Reply<'a, Option<PlainEntry>> {
        Box::pin(ready(self.engine.read_entry(address)))
    }

    fn scan_entries<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, PlainEntry)>> {
        Box::pin(ready(self.engine.scan_entries(scan)))
    }

    fn list_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<Vec<Address>>> {
        Box::pin(ready(self.engine.list_entries(span)))
    }

    fn count_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<u64>> {
        Box::pin(ready(self.engine.count_entries(span)))
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Verdict> {
        Box::pin(self.engine.commit(commit))
    }

    fn watch<'a>(&'a self, watched: &'a Watched) -> Reply<'a, ()> {
        Box::pin(self.engine.watchers.watch(self, watched))
    }

    fn close(&self) {
        let mut threads = self.threads.lock();
        if let Some(Threads { writer, upkeep, _directory }) = threads.take() {
            self.engine.chores.close();
            let _ = upkeep.map(JoinHandle::join);
            self.engine.gate.close();
            let _ = writer.map(JoinHandle::join);
            self.engine.finish();
        }
    }
}

impl Upkeep for Embedded {
    fn compact(&self) -> Reply<'_, Compacted> {
        self.engine.chores.ask(|keeper, pause| keeper.compact(pause))
    }

    fn verify(&self) -> Reply<'_, Findings> {
        self.engine.chores.ask(|keeper, pause| keeper.inspect(None, pause))
    }

    fn backup<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        let to = to.to_owned();
        self.engine
            .chores
            .ask(move |keeper, pause| keeper.backup(directory::for_a_copy(&to)?, pause))
    }

    fn salvage<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        let to = to.to_owned();
        let chores = &self.engine.chores;
        chores.ask(move |keeper, pause| keeper.inspect(Some(directory::for_a_copy(&to)?), pause))
    }

    fn dump(&self) -> Dump {
        let (to, chunks) = mpsc::channel(2);
        dump_from(chunks, self.engine.chores.ask(move |keeper, pause| keeper.dump(&to, pause)))
    }

    fn purge<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, ()> {
        let patterns = patterns.clone();
        self.engine.chores.ask(move |keeper, pause| keeper.purge(&patterns, pause))
    }

    fn find_remnants<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, BTreeSet<Remnant>> {
        let patterns = patterns.clone();
        self.engine.chores.ask(move |keeper, pause| keeper.find_remnants(&patterns, pause))
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.close();
    }
}

/// Sets damage, the inner error, apart from failures that may pass.
fn tolerate_damage<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
        outcome => Ok(outcome),
    }
}
