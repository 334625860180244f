//! The PostgreSQL backend.
//!
//! Reads of keys, and commits, are gathered into `batches`. A commit is `plan`ned here, by the same
//! rules as in the embedded backend, and `schema.sql` applies it if its keys have not changed since.
//! `docs/storage.md` gives the tables and the argument for durability.

mod barriers;
mod batches;
mod cache;
mod clock;
mod commits;
mod connection;
mod connector;
mod database;
mod failure;
mod head;
mod listings;
mod past;
mod plan;
mod pool;
mod reads;
mod rows;
mod schema;
mod send;
mod tls;
mod upkeep;
mod url;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pollster::block_on;
pub(super) use upkeep::load;
pub(super) use url::Url;

use self::batches::{AT_ONCE, Batches};
use self::commits::COMMITS_AT_ONCE;
use self::database::{Database, FOR_LISTINGS};

use self::reads::{Fetched, KEYS_AT_ONCE};
use super::embedded::{self, OnLoss};
use super::io_thread::IoThread;
use super::transfer::{self, Census, Dump, Items};
use super::{
    Backend, Commit, Compacted, Fetch, Findings, HistoryRange, IfMissing, PlainEntry, RecordState,
    Remnant, Reply, Scan, Span, Step, StoreInfo, Upkeep, Verdict, Version, Watched, Write, closed,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};
use crate::record::{Address, At, Patterns, VersionInfo};

const CLOSE_WITHIN: Duration = Duration::from_secs(1);

pub(super) struct Postgres {
    database: Arc<Database>,
    reads: Batches<(Address, Fetch), Fetched>,
    versions: Batches<(Address, At), Option<Version>>,
    histories: Batches<(Address, HistoryRange), Vec<VersionInfo>>,
    commits: Batches<Commit, Verdict>,
    /// Apart, so that a lease never waits behind saves.
    renewals: Batches<Commit, Verdict>,
    io: IoThread,
}

impl Postgres {
    pub(super) fn open(
        url: &Arc<Url>,
        if_missing: IfMissing,
        cache_bytes: u64,
        host: &Host,
    ) -> Result<Self> {
        let io = IoThread::start("playervault-postgres")?;
        let database =
            block_on(io.run(Database::open(url.clone(), if_missing, cache_bytes, host.clone())))
                .map(Arc::new)
                .map_err(|error| error.about(format_args!("cannot open the vault at {url}")))?;
        io.spawn(database.clone().keep_tending());
        let reads = Batches::start(&io, &database, AT_ONCE, KEYS_AT_ONCE, Database::answer_reads);
        let commits =
            Batches::start(&io, &database, AT_ONCE, COMMITS_AT_ONCE, Database::answer_commits);
        let renewals =
            Batches::start(&io, &database, 1, COMMITS_AT_ONCE, Database::answer_renewals);
        let versions =
            Batches::start(&io, &database, FOR_LISTINGS, KEYS_AT_ONCE, Database::answer_versions);
        let histories =
            Batches::start(&io, &database, FOR_LISTINGS, KEYS_AT_ONCE, Database::answer_histories);
        Ok(Self { database, reads, versions, histories, commits, renewals, io })
    }

    async fn fetch(&self, address: &Address, fetch: Fetch) -> Result<Fetched> {
        self.reads.ask((address.clone(), fetch)).await.ok_or_else(closed)?
    }

    /// Runs `work` once one of the connections for listings is free.
    fn list<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a Database) -> Reply<'a, T> + Send + 'static,
    ) -> Reply<'static, T> {
        let database = self.database.clone();
        Box::pin(self.io.run(async move {
            let _place = database.listings.acquire().await;
            work(&database).await
        }))
    }

    /// Takes a census of the whole vault, on a thread of its own, while `take` gets what is seen.
    fn survey(
        &self,
        take: impl FnOnce(Items<'_>) -> Result<()> + Send + 'static,
    ) -> Reply<'static, Findings> {
        let dump = self.dump();
        let survey = || {
            let mut census = Census::new();
            take(&mut transfer::items(dump).map(|item| Ok(census.see(item?))))?;
            Ok(census.findings)
        };
        Box::pin(
            self.io.run(async { tokio::task::spawn_blocking(survey).await.map_err(|_| closed())? }),
        )
    }
}

impl Backend for Postgres {
    fn now(&self) -> Time {
        self.database.now()
    }

    fn disk_bytes(&self) -> Reply<'_, Option<u64>> {
        let database = self.database.clone();
        Box::pin(self.io.run(async move { database.disk_bytes().await.map(Some) }))
    }

    fn read<'a>(&'a self, address: &'a Address, fetch: Fetch) -> Reply<'a, RecordState> {
        Box::pin(async move {
            let Fetched { key, value } = self.fetch(address, fetch).await?;
            Ok(key.state(value?))
        })
    }

    fn read_version<'a>(&'a self, address: &'a Address, at: At) -> Reply<'a, Option<Version>> {
        if at == At::Latest {
            return Box::pin(async { Ok(self.read(address, Fetch::WithValue).await?.latest) });
        }
        Box::pin(async move { self.versions.ask((address.clone(), at)).await.ok_or_else(closed)? })
    }

    fn history<'a>(
        &'a self,
        address: &'a Address,
        range: &'a HistoryRange,
    ) -> Reply<'a, Vec<VersionInfo>> {
        Box::pin(async {
            self.histories.ask((address.clone(), range.clone())).await.ok_or_else(closed)?
        })
    }

    fn scan_records<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, RecordState)>> {
        let scan = scan.clone();
        self.list(|database| Box::pin(async move { database.records(&scan).await }))
    }

    fn scan_stores<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<StoreInfo>> {
        let scan = scan.clone();
        self.list(|database| Box::pin(async move { database.stores(&scan).await }))
    }

    fn read_entry<'a>(&'a self, address: &'a Address) -> Reply<'a, Option<PlainEntry>> {
        Box::pin(async {
            // This process may be paused before it sees the reply, and the clock set back by it.
            let asked = self.now();
            let key = self.fetch(address, Fetch::InfoOnly).await?.key;
            Ok(key.entry(asked.min(self.now())))
        })
    }

    fn scan_entries<'a>(&'a self, scan: &'a Scan) -> Reply<'a, Vec<(Address, PlainEntry)>> {
        let scan = scan.clone();
        self.list(|database| Box::pin(async move { database.entries(&scan).await }))
    }

    fn list_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<Vec<Address>>> {
        let span = span.clone();
        self.list(|database| Box::pin(async move { database.list_entries(&span).await }))
    }

    fn count_entries<'a>(&'a self, span: &'a Span) -> Reply<'a, Step<u64>> {
        let span = span.clone();
        self.list(|database| Box::pin(async move { database.count_entries(&span).await }))
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Reply<'a, Verdict> {
        let cut_short = || Error::new(ErrorKind::OutcomeUnknown, closed());
        let batches = if commit.writes.iter().any(Write::is_renewal) {
            &self.renewals
        } else {
            &self.commits
        };
        Box::pin(async move { batches.ask(commit.clone()).await.ok_or_else(cut_short)? })
    }

    fn watch<'a>(&'a self, watched: &'a Watched) -> Reply<'a, ()> {
        Box::pin(async move {
            let database = self.database.clone();
            // Without notifications, the look that starts a watch still serves as a poll.
            let _ = self.io.run(async move { database.listen().await }).await;
            self.database.watchers.watch(self, watched).await
        })
    }

    fn close(&self) {
        let database = self.database.clone();
        if database.has_time_to_note() {
            // If this fails, the next server only takes some of that time for a jump of the clock.
            let note =
                async move { Ok(tokio::time::timeout(CLOSE_WITHIN, database.note_time()).await) };
            let _ = block_on(self.io.run(note));
        }
        self.io.stop();
    }
}

impl Upkeep for Postgres {
    fn compact(&self) -> Reply<'_, Compacted> {
        let database = self.database.clone();
        Box::pin(self.io.run(async move { database.compact().await }))
    }

    fn verify(&self) -> Reply<'_, Findings> {
        self.survey(|items| {
            for item in items {
                item?;
            }
            Ok(())
        })
    }

    fn backup<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        let (to, host) = (to.to_owned(), self.database.host.clone());
        self.survey(move |items| {
            embedded::load(&to, items, OnLoss::KeepAsLost, &host)?;
            embedded::conclude_copy(&to, Ok(()))
        })
    }

    fn salvage<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings> {
        let (to, host) = (to.to_owned(), self.database.host.clone());
        self.survey(move |items| embedded::load(&to, items, OnLoss::LeaveOut, &host))
    }

    fn dump(&self) -> Dump {
        upkeep::dump(&self.io, self.database.clone())
    }

    fn purge<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, ()> {
        let (database, patterns) = (self.database.clone(), patterns.clone());
        Box::pin(self.io.run(async move { database.purge(&patterns).await }))
    }

    fn find_remnants<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, BTreeSet<Remnant>> {
        let (database, patterns) = (self.database.clone(), patterns.clone());
        Box::pin(self.io.run(async move { database.find_remnants(&patterns).await }))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.close();
    }
}
