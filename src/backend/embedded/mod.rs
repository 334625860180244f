//! The embedded backend: a checksummed log, with sled as a disposable index over it.
//!
//! A commit is checked and encoded by its caller (`stage`), waits at the `gate`, and is appended
//! and synced with others by the `writer`. Only then does it show in the `index` (`publish`).
//! `docs/storage.md` gives the format and the crash argument.

mod directory;
mod disk;
mod gate;
mod head;
mod index;
mod lanes;
mod log;
mod logged;
mod publish;
mod recovery;
mod stage;
mod versions;
mod writer;

#[cfg(test)]
mod tests;

use std::future::ready;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::thread::JoinHandle;

use parking_lot::Mutex;

pub(crate) use directory::IfMissing;

use self::directory::Directory;
use self::disk::Disk;
use self::gate::Gate;
use self::head::{EntryHead, Head};
use self::index::Index;
use self::log::Segments;
use self::logged::Expiry;
use self::versions::Versions;
use super::{
    Backend, Commit, Fetch, HistoryRange, Pace, PlainEntry, RecordState, Reply, Scan, StoreInfo,
    Verdict, Version,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};
use crate::record::{Address, At, Revision, VersionInfo};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    /// Memory for the current values of recently used keys.
    pub(crate) cache_bytes: u64,
    /// A log file is closed once it is this long.
    pub(crate) segment_bytes: u32,
    /// The least amount of log between two checkpoints.
    pub(crate) checkpoint_bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cache_bytes: 256 << 20, segment_bytes: 64 << 20, checkpoint_bytes: 16 << 20 }
    }
}

/// What callers and the writer share.
struct Engine {
    host: Host,
    segments: Arc<Segments>,
    index: Arc<Index>,
    versions: Versions,
    gate: Gate,
    publisher: publish::Publisher,
    last_revision: AtomicU64,
    /// Leases up to this revision belong to an earlier owner of the directory.
    revision_at_open: Revision,
}

pub(crate) struct Embedded {
    engine: Arc<Engine>,
    /// Taken by `close`.
    running: Mutex<Option<(JoinHandle<()>, Directory)>>,
}

impl Embedded {
    pub(crate) fn open(
        path: &Path,
        if_missing: IfMissing,
        settings: Settings,
        host: Host,
    ) -> Result<Self> {
        let open = || {
            let directory = Directory::claim(path, if_missing)?;
            Self::open_on(directory.disk(), directory, settings, host)
        };
        open().map_err(|error| error.about(format_args!("cannot open the vault at {path:?}")))
    }

    fn open_on(
        disk: Arc<dyn Disk>,
        directory: Directory,
        settings: Settings,
        host: Host,
    ) -> Result<Self> {
        let recovery::Recovered { segments, appender, index } =
            recovery::recover(disk, directory.index_path(), settings, &host)?;
        let revision_at_open = index.last_revision();
        let engine = Arc::new(Engine {
            host,
            versions: Versions::new(segments.clone(), settings.cache_bytes),
            segments,
            index: Arc::new(index),
            gate: Gate::default(),
            publisher: publish::Publisher::default(),
            last_revision: AtomicU64::new(revision_at_open.0),
            revision_at_open,
        });
        let writer = writer::spawn(engine.clone(), appender)?;
        Ok(Self { engine, running: Mutex::new(Some((writer, directory))) })
    }
}

impl Engine {
    fn is_live(&self, entry: &EntryHead) -> bool {
        match entry.expiry {
            Expiry::Never => true,
            Expiry::Lease(end) => {
                entry.revision > self.revision_at_open && self.host.clock.uptime() < end
            }
        }
    }

    fn plain_entry(&self, address: &Address, head: Head) -> Result<Option<PlainEntry>> {
        let Head::Entry(entry) = head else { return Ok(None) };
        if !self.is_live(&entry) {
            return Ok(None);
        }
        let (_, value) = logged::read(&self.segments, address, entry.location)?;
        Ok(Some(PlainEntry { revision: entry.revision, time: entry.time, value }))
    }

    fn read(&self, address: &Address, fetch: Fetch) -> Result<RecordState> {
        let Some(Head::Record(head)) = self.index.get(address)? else {
            return Ok(RecordState::default());
        };
        let latest = head.latest.map(|latest| {
            let value = if fetch == Fetch::WithValue {
                self.versions.current(address, &latest)?
            } else {
                None
            };
            Ok(Version { info: latest.info, value })
        });
        Ok(RecordState { revision: head.revision, lock: head.lock, latest: latest.transpose()? })
    }

    fn with_latest<T: Default>(
        &self,
        address: &Address,
        read: impl FnOnce(&head::Latest) -> Result<T>,
    ) -> Result<T> {
        self.index.get(address)?.as_ref().and_then(Head::latest).map_or(Ok(T::default()), read)
    }

    async fn commit(&self, commit: &Commit) -> Result<Verdict> {
        let claim = self.gate.claim(commit).await?;
        let staged = match stage::stage(self, commit)? {
            stage::Outcome::Decided(verdict) => return Ok(verdict),
            stage::Outcome::ToWrite(staged) => staged,
        };
        let written = claim.submit(staged)?;
        if commit.pace == Pace::Batched {
            // Lets the rest of the burst reach the gate first.
            tokio::task::yield_now().await;
        }
        self.gate.wake_writer();
        let stopped = |_| Error::new(ErrorKind::OutcomeUnknown, "the log writer stopped");
        written.await.map_err(stopped)?.accept().map(Verdict::Applied)
    }
}

impl Backend for Embedded {
    fn now(&self) -> Time {
        self.engine.host.clock.now()
    }

    fn read<'a>(&'a self, address: &'a Address, fetch: Fetch) -> Reply<'a, RecordState> {
        Box::pin(ready(self.engine.read(address, fetch)))
    }

    fn read_version<'a>(&'a self, address: &'a Address, at: At) -> Reply<'a, Option<Version>> {
        let engine = &self.engine;
        Box::pin(ready(
            engine.with_latest(address, |latest| engine.versions.at(address, latest, at)),
        ))
    }

    fn history<'a>(
        &'a self,
        address: &'a Address,
        range: &'a HistoryRange,
    ) -> Reply<'a, Vec<VersionInfo>> {
        let engine = &self.engine;
        Box::pin(ready(
            engine.with_latest(address, |latest| engine.versions.history(address, latest, range)),
        ))
    }

    fn scan_records<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, VersionInfo)>> {
        Box::pin(ready(
            self.engine
                .index
                .scan(scan, |_, head| Ok(head.latest().map(|latest| latest.info.clone()))),
        ))
    }

    fn scan_stores<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<StoreInfo>> {
        Box::pin(ready(Ok(self.engine.index.stores(scan))))
    }

    fn read_entry<'a>(&'a self, address: &'a Address) -> Reply<'a, Option<PlainEntry>> {
        let head = self.engine.index.get(address);
        Box::pin(ready(
            head.and_then(|head| {
                head.map_or(Ok(None), |head| self.engine.plain_entry(address, head))
            }),
        ))
    }

    fn scan_entries<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, PlainEntry)>> {
        Box::pin(ready(
            self.engine.index.scan(scan, |address, head| self.engine.plain_entry(address, head)),
        ))
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Verdict> {
        Box::pin(self.engine.commit(commit))
    }

    fn close(&self) {
        let mut running = self.running.lock();
        if let Some((writer, directory)) = running.take() {
            self.engine.gate.close();
            if writer.join().is_err() {
                tracing::error!("the log writer panicked");
            }
            drop(directory);
        }
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.close();
    }
}

fn corrupt(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format_args!("the vault is damaged: {what}"))
}
