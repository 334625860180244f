//! What callers, the writer and upkeep share, and the reads and commits on it.

use std::collections::BTreeSet;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::disk::{Disk, Space};
use super::doubt::Doubt;
use super::gate::Gate;
use super::head::{EntryHead, Head, Latest, RecordHead};
use super::index::Index;
use super::log::{Appender, Segments};
use super::logged::Expiry;
use super::publish::Publisher;
use super::recovery::{Recovered, Site};
use super::upkeep::{Chores, Keeper, Schedule};
use super::versions::{Reader, Versions};
use super::vigil::Vigil;
use super::{Settings, stage};
use crate::backend::watchers::Watchers;
use crate::backend::{
    Commit, Fetch, HistoryRange, Pace, PlainEntry, RecordState, STEP, Scan, Span, Step, Verdict,
    Version,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};
use crate::record::{Address, At, Barriers, Pins, Revision, VersionInfo};

pub(super) struct Engine {
    pub(super) host: Host,
    pub(super) settings: Settings,
    pub(super) disk: Arc<dyn Disk>,
    pub(super) space: Arc<Space>,
    pub(super) segments: Arc<Segments>,
    /// A group is handed over before this is unlocked.
    pub(super) appender: Mutex<Appender>,
    pub(super) index: Index,
    pub(super) versions: Versions,
    pub(super) gate: Gate,
    pub(super) vigil: Vigil,
    pub(super) doubt: Doubt,
    pub(super) publisher: Publisher,
    pub(super) chores: Chores,
    pub(super) watchers: Watchers,
    /// The pins that a compaction under way may not have seen in the index.
    pub(super) late_pins: Mutex<BTreeSet<(Address, u64)>>,
    /// `None` until they are read, and again from each change on.
    pub(super) barriers: Mutex<Option<Barriers>>,
    pub(super) last_revision: AtomicU64,
    /// Leases up to this revision belong to an earlier owner of the directory.
    revision_at_open: Revision,
}

impl Engine {
    pub(super) fn open(
        site: &Site,
        settings: Settings,
        host: Host,
    ) -> Result<(Arc<Self>, Schedule)> {
        let Recovered { manifest, is_saved, archive, segments, space, appender, index } =
            site.recover(settings, &host)?;
        let revision_at_open = index.last_revision();
        let engine = Arc::new(Self {
            host,
            settings,
            disk: site.disk.clone(),
            space,
            versions: Versions::new(segments.clone(), archive, settings.cache_bytes),
            segments,
            appender: Mutex::new(appender),
            index,
            gate: Gate::default(),
            vigil: Vigil::default(),
            doubt: Doubt::default(),
            publisher: Publisher::default(),
            chores: Chores::default(),
            watchers: Watchers::default(),
            late_pins: Mutex::default(),
            barriers: Mutex::default(),
            last_revision: AtomicU64::new(revision_at_open.0),
            revision_at_open,
        });
        Ok((engine.clone(), Schedule::new(Keeper::new(engine, manifest, is_saved))))
    }

    pub(super) fn is_live(
        &self,
        reader: &Reader<'_>,
        address: &Address,
        entry: &EntryHead,
    ) -> bool {
        match entry.expiry {
            Expiry::Never => true,
            Expiry::Lease(end) => {
                entry.revision > self.revision_at_open && self.host.clock.uptime() < end
            }
            // The clock may have been set back since a compaction.
            Expiry::At(end) => self.host.clock.now() < end && !reader.has_dropped(address, entry),
        }
    }

    fn plain_entry(
        &self,
        reader: &Reader<'_>,
        address: &Address,
        head: Head,
    ) -> Result<Option<PlainEntry>> {
        let Head::Entry(entry) = head else { return Ok(None) };
        if !self.is_live(reader, address, &entry) {
            return Ok(None);
        }
        let value = reader.entry_value(address, &entry)?;
        Ok(Some(PlainEntry { revision: entry.revision, time: entry.time, value }))
    }

    pub(super) fn read_entry(&self, address: &Address) -> Result<Option<PlainEntry>> {
        self.rule_out_doubt(|key| key == address)?;
        let reader = self.versions.reader();
        self.index.get(address)?.map_or(Ok(None), |head| self.plain_entry(&reader, address, head))
    }

    pub(super) fn scan_entries(&self, scan: &Scan) -> Result<Vec<(Address, PlainEntry)>> {
        self.rule_out_doubt(|key| key.as_str().starts_with(&scan.prefix))?;

        let reader = self.versions.reader();
        self.index.scan(scan, |address, head| self.plain_entry(&reader, address, head))
    }

    /// It starts over with a wider look rather than go on, so that the list is of one moment.
    pub(super) fn list_entries(&self, span: &Span) -> Result<Step<Vec<Address>>> {
        let (mut look, widest) = (span.clone(), span.limit.saturating_add(STEP));
        loop {
            let Step { mut found, mut stopped_at } = self.live_entries(&look)?;
            if found.len() > span.limit {
                found.truncate(span.limit);
                stopped_at = found.last().map(|last| last.as_str().to_owned());
            }
            if found.len() == span.limit || stopped_at.is_none() || look.limit == widest {
                return Ok(Step { found, stopped_at });
            }
            look.limit = look.limit.saturating_mul(4).min(widest);
        }
    }

    pub(super) fn count_entries(&self, span: &Span) -> Result<Step<u64>> {
        self.rule_out_doubt_in(span)?;
        let reader = self.versions.reader();
        self.index.count(span, |address, entry| self.is_live(&reader, address, entry))
    }

    fn rule_out_doubt_in(&self, span: &Span) -> Result<()> {
        self.rule_out_doubt(|key| RangeBounds::<str>::contains(&span.bounds(), key.as_str()))
    }

    /// Those among the first `span.limit` keys of the index.
    fn live_entries(&self, span: &Span) -> Result<Step<Vec<Address>>> {
        self.rule_out_doubt_in(span)?;

        let reader = self.versions.reader();
        let Step { found, stopped_at } = self.index.step(span, |address, head| {
            Ok(matches!(head, Head::Entry(entry) if self.is_live(&reader, address, &entry))
                .then_some(()))
        })?;
        Ok(Step { found: found.into_iter().map(|(address, ())| address).collect(), stopped_at })
    }

    pub(super) fn scan_records(&self, scan: &Scan) -> Result<Vec<(Address, RecordState)>> {
        self.rule_out_doubt(|key| key.as_str().starts_with(&scan.prefix))?;

        self.index.scan(scan, |_, head| {
            let Head::Record(RecordHead { revision, lock, pins, latest, .. }) = head else {
                return Ok(None);
            };
            let latest = latest.map(|latest| Version { info: pins.mark(latest.info), value: None });
            Ok(Some(RecordState { revision, lock, latest }))
        })
    }

    pub(super) fn read(&self, address: &Address, fetch: Fetch) -> Result<RecordState> {
        self.rule_out_doubt(|key| key == address)?;

        let reader = self.versions.reader();
        let Some(Head::Record(RecordHead { revision, lock, pins, latest, .. })) =
            self.index.get(address)?
        else {
            return Ok(RecordState::default());
        };
        let latest = latest.map(|latest| {
            let value =
                if fetch == Fetch::WithValue { reader.current(address, &latest)? } else { None };
            Ok(Version { info: pins.mark(latest.info), value })
        });
        Ok(RecordState { revision, lock, latest: latest.transpose()? })
    }

    pub(super) fn latest_at_hand(&self, address: &Address) -> Option<Version> {
        let Head::Record(RecordHead { pins, latest, .. }) = self.index.at_hand(address)? else {
            return None;
        };
        let Latest { info, top, .. } = *latest.filter(|_| !self.doubt.is_any())?;
        let value = self.versions.cache.get(address, top.location)?;
        Some(Version { info: pins.mark(info), value: Some(value) })
    }

    pub(super) fn read_version(&self, address: &Address, at: At) -> Result<Option<Version>> {
        self.with_versions(address, |reader, latest, pins| {
            if at == At::Latest && self.versions.cache.get(address, latest.top.location).is_some() {
                self.index.keep_at_hand(address);
            }
            let version = reader.at(address, latest, at)?;
            Ok(version.map(|Version { info, value }| Version { info: pins.mark(info), value }))
        })
    }

    pub(super) fn history(
        &self,
        address: &Address,
        range: &HistoryRange,
    ) -> Result<Vec<VersionInfo>> {
        self.with_versions(address, |reader, latest, pins| {
            let listed = reader.history(address, latest, range)?;
            Ok(listed.into_iter().map(|info| pins.mark(info)).collect())
        })
    }

    fn with_versions<T: Default>(
        &self,
        address: &Address,
        read: impl FnOnce(&Reader<'_>, &Latest, &Pins) -> Result<T>,
    ) -> Result<T> {
        self.rule_out_doubt(|key| key == address)?;
        let reader = self.versions.reader();
        match self.index.get(address)? {
            Some(Head::Record(RecordHead { latest: Some(latest), pins, .. })) => {
                read(&reader, &latest, &pins)
            }
            _ => Ok(T::default()),
        }
    }

    /// The caller holds a claim, so no change of the barriers is under way but its own.
    pub(super) fn check_barriers(&self, commit: &Commit, now: Time) -> Result<()> {
        if commit.changes_barriers() {
            *self.barriers.lock() = None;
        } else if commit.is_guarded() {
            let mut known = self.barriers.lock();
            if known.is_none() {
                let entry = self.read_entry(&Barriers::address())?;
                *known = Some(Barriers::decode(entry.map(|entry| entry.value).as_deref())?);
            }
            return known.iter().try_for_each(|barriers| commit.check_against(barriers, now));
        }
        Ok(())
    }

    pub(super) async fn commit(&self, commit: &Commit) -> Result<Verdict> {
        let claim = self.gate.claim(commit).await?;
        let staged = match stage::stage(self, commit)? {
            // That too tells of the keys.
            stage::Outcome::Decided(verdict) => {
                let is_read =
                    |key: &Address| commit.writes.iter().any(|write| write.address == *key);
                return self.rule_out_doubt(is_read).map(|()| verdict);
            }
            stage::Outcome::ToWrite(staged) => staged,
        };
        let (written, call_for_writer) = claim.submit(staged)?;
        if commit.pace == Pace::Batched {
            // Lets the rest of the burst reach the gate first.
            tokio::task::yield_now().await;
        }
        drop(call_for_writer);
        self.vigil.watch_for(|| !written.is_empty()).await;
        let stopped = |_| Error::new(ErrorKind::OutcomeUnknown, "the log writer stopped");
        written.await.map_err(stopped)?.accept().map(Verdict::Applied)
    }
}
