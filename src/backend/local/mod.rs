//! One directory for several processes. One is its `owner`, and each other a `client` of that.
//!
//! A client becomes the owner when the directory falls free, and an owner stays one until it closes.
//! The engine remembers commits across owners, so one that is sent again applies once.

mod client;
mod owner;
mod presence;
mod residence;
mod role;
mod size;
mod socket;
mod wire;

#[cfg(test)]
mod tests;

use std::borrow::Cow::Borrowed;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, TryFutureExt, stream};
use pollster::block_on;
pub use role::Role;
use serde::de::DeserializeOwned;

use self::client::{Finder, Found, Link, Missed, Presences, stay_connected};
use self::owner::Owner;
use self::wire::{Listed, Request};
use super::embedded::Embedded;
use super::io_thread::IoThread;
use super::transfer::Dump;
use super::{
    Backend, Commit, Compacted, Fetch, Findings, HistoryRange, IfMissing, OpenOptions, PlainEntry,
    RecordState, Remnant, Reply, Scan, Span, Step, StoreInfo, Upkeep, Verdict, Version, Watched,
    closed,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};
use crate::record::{Address, At, Patterns, VersionInfo};

pub(super) struct Local {
    shared: Arc<Shared>,
    io: IoThread,
}

struct Shared {
    home: Home,
    owner: OnceLock<Owner>,
    link: Link,
    presences: Presences,
}

/// The directory, and how this process uses it.
struct Home {
    directory: PathBuf,
    options: OpenOptions,
    host: Host,
}

fn cut_off() -> Error {
    Error::new(ErrorKind::Unavailable, "the connection to the vault's owner was cut")
}

impl Local {
    pub(super) fn open(
        path: &Path,
        if_missing: IfMissing,
        options: OpenOptions,
        host: &Host,
    ) -> Result<Self> {
        let open = || {
            // Absolute, because the game may change its working directory later.
            let directory = std::path::absolute(path).map_err(Error::invalid)?;
            let home = Home { directory, options, host: host.clone() };
            let (owner, presences) = Default::default();
            let shared = Arc::new(Shared { home, owner, link: Link::new(), presences });
            let local = Self { shared: shared.clone(), io: IoThread::start("playervault-socket")? };
            block_on(local.io.run(async move {
                let mut finder = Finder::new(&shared.home);
                match finder.at_open(&shared.home, if_missing).await? {
                    Found::Free(owner) => drop(shared.owner.set(owner)),
                    Found::Owner(first) => {
                        drop(tokio::spawn(stay_connected(shared, finder, first)))
                    }
                }
                Ok(())
            }))?;
            Ok(local)
        };
        open()
            .map_err(|error: Error| error.about(format_args!("cannot open the vault at {path:?}")))
    }

    fn engine(&self) -> Option<&Embedded> {
        self.shared.owner.get().map(|owner| &*owner.engine)
    }

    /// Makes one attempt. `None` if the connection was cut under it.
    async fn attempt<'a, T: DeserializeOwned>(
        &'a self,
        request: &Request<'_>,
        direct: impl Fn(&'a Embedded) -> Reply<'a, T>,
    ) -> Option<Result<T>> {
        match self.shared.link.ask(request).await {
            Ok(outcome) => Some(outcome),
            Err(Missed::Cut) => None,
            Err(Missed::Unsent(error)) => Some(Err(error)),
            Err(Missed::NowOwner) => Some(direct(self.engine()?).await),
        }
    }

    /// For a request that can be made twice. So a change of owner fails none.
    fn call<'a, T: DeserializeOwned + Send + 'a>(
        &'a self,
        request: Request<'a>,
        direct: impl Fn(&'a Embedded) -> Reply<'a, T> + Send + Sync + 'a,
    ) -> Reply<'a, T> {
        if let Some(engine) = self.engine() {
            return direct(engine);
        }
        Box::pin(async move {
            if let Some(outcome) = self.attempt(&request, &direct).await {
                return outcome;
            }
            self.attempt(&request, &direct).await.unwrap_or_else(|| Err(cut_off()))
        })
    }

    async fn commit_as_client(&self, commit: &Commit) -> Result<Verdict> {
        self.shared.presences.follow(&self.shared.home, commit)?;
        let (request, sent) = (Request::Commit(Borrowed(commit)), self.now());
        if let Some(outcome) = self.attempt(&request, |engine| engine.commit(commit)).await {
            return outcome;
        }
        let in_doubt_since = commit.in_doubt_since.or(Some(sent));
        let again = &Commit { in_doubt_since, ..commit.clone() };
        let request = Request::Commit(Borrowed(again));
        let outcome = self.attempt(&request, |engine| engine.commit(again)).await;
        outcome.unwrap_or_else(|| Err(cut_off())).map_err(|error| match error.kind() {
            // The engine looks for an earlier attempt before it finds fault with a commit.
            ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::Corrupt => error,
            _ => Error::new(ErrorKind::OutcomeUnknown, error),
        })
    }

    /// postcard can write only a Unicode path.
    fn copy_call<'a>(
        &'a self,
        to: &'a Path,
        request: Request<'a>,
        direct: fn(&'a Embedded, &'a Path) -> Reply<'a, Findings>,
    ) -> Reply<'a, Findings> {
        if self.engine().is_none() && to.to_str().is_none() {
            let refusal =
                Error::invalid("the path must be Unicode while another process owns the vault");
            return Box::pin(std::future::ready(Err(refusal)));
        }
        self.call(request, move |engine| direct(engine, to))
    }
}

impl Backend for Local {
    fn now(&self) -> Time {
        self.shared.home.host.clock.now()
    }

    fn is_owner(&self) -> bool {
        self.engine().is_some()
    }

    fn disk_bytes(&self) -> Reply<'_, Option<u64>> {
        let directory = self.shared.home.directory.clone();
        Box::pin(self.io.run(async move {
            let size = tokio::task::spawn_blocking(move || size::of_files_in(&directory)).await;
            size.map_err(|_| closed())?.map(Some)
        }))
    }

    fn read<'a>(&'a self, address: &'a Address, fetch: Fetch) -> Reply<'a, RecordState> {
        self.call(Request::Read(Borrowed(address), fetch), move |engine| {
            engine.read(address, fetch)
        })
    }

    fn read_version<'a>(&'a self, address: &'a Address, at: At) -> Reply<'a, Option<Version>> {
        let request = Request::ReadVersion(Borrowed(address), at);
        self.call(request, move |engine| engine.read_version(address, at))
    }

    fn latest_at_hand(&self, address: &Address) -> Option<Version> {
        self.engine()?.latest_at_hand(address)
    }

    fn history<'a>(
        &'a self,
        address: &'a Address,
        range: &'a HistoryRange,
    ) -> Reply<'a, Vec<VersionInfo>> {
        let listed = self.call(Request::History(Borrowed(address), Borrowed(range)), |engine| {
            Box::pin(engine.history(address, range).map_ok(each(Listed)))
        });
        Box::pin(listed.map_ok(each(|Listed(info)| info)))
    }

    fn scan_records<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, RecordState)>> {
        self.call(Request::ScanRecords(Borrowed(scan)), |engine| engine.scan_records(scan))
    }

    fn scan_stores<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<StoreInfo>> {
        self.call(Request::ScanStores(Borrowed(scan)), |engine| engine.scan_stores(scan))
    }

    fn read_entry<'a>(&'a self, address: &'a Address) -> Reply<'a, Option<PlainEntry>> {
        self.call(Request::ReadEntry(Borrowed(address)), |engine| engine.read_entry(address))
    }

    fn scan_entries<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, PlainEntry)>> {
        self.call(Request::ScanEntries(Borrowed(scan)), |engine| engine.scan_entries(scan))
    }

    fn list_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<Vec<Address>>> {
        self.call(Request::ListEntries(Borrowed(span)), |engine| engine.list_entries(span))
    }

    fn count_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<u64>> {
        self.call(Request::CountEntries(Borrowed(span)), |engine| engine.count_entries(span))
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Verdict> {
        if let Some(engine) = self.engine() {
            return engine.commit(commit);
        }
        Box::pin(self.commit_as_client(commit).inspect_ok(move |verdict| {
            if matches!(verdict, Verdict::Applied(_)) {
                self.shared.presences.withdraw_ended(commit);
            }
        }))
    }

    fn watch<'a>(&'a self, watched: &'a Watched) -> Reply<'a, ()> {
        Box::pin(async move {
            let direct = |engine: &'a Embedded| -> Reply<'a, bool> {
                Box::pin(engine.watch(watched).map_ok(|()| true))
            };
            // The owner ends each watch after a while.
            while !self.call(Request::Watch(Borrowed(watched)), direct).await? {}
            Ok(())
        })
    }

    fn close(&self) {
        let Shared { owner, link, presences, .. } = &*self.shared;
        owner.get().iter().for_each(|owner| owner.give_notice());
        self.io.stop();
        link.end(Missed::Unsent(closed()));
        presences.end_all();
        owner.get().iter().for_each(|owner| owner.close());
    }
}

impl Upkeep for Local {
    fn compact(&self) -> Reply<'_, Compacted> {
        self.call(Request::Compact, Embedded::compact)
    }

    fn verify(&self) -> Reply<'_, Findings> {
        self.call(Request::Verify, Embedded::verify)
    }

    fn backup<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        self.copy_call(to, Request::Backup(Borrowed(to)), Embedded::backup)
    }

    fn salvage<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        self.copy_call(to, Request::Salvage(Borrowed(to)), Embedded::salvage)
    }

    /// It fails if the owner changes meanwhile.
    fn dump(&self) -> Dump {
        if let Some(engine) = self.engine() {
            return engine.dump();
        }
        let next = |(shared, has_started): (Arc<Shared>, bool)| async move {
            let missed = |_| cut_off();
            if !has_started {
                shared.link.ask::<()>(&Request::StartDump).await.map_err(missed)??;
            }
            let chunk: Option<_> =
                shared.link.ask(&Request::NextOfDump).await.map_err(missed)??;
            Ok(chunk.map(|chunk| (chunk, (shared, true))))
        };
        stream::try_unfold((self.shared.clone(), false), next).boxed()
    }

    fn purge<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, ()> {
        self.call(Request::Purge(Borrowed(patterns)), |engine| engine.purge(patterns))
    }

    fn find_remnants<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, BTreeSet<Remnant>> {
        self.call(Request::FindRemnants(Borrowed(patterns)), |engine| {
            engine.find_remnants(patterns)
        })
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.close();
    }
}

fn each<A, B>(change: impl Fn(A) -> B) -> impl FnOnce(Vec<A>) -> Vec<B> {
    move |items| items.into_iter().map(change).collect()
}
