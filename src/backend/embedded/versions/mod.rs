//! Turns what is stored into values.

mod cache;
mod history;
mod links;

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::{RwLock, RwLockReadGuard};

pub(super) use self::cache::ValueCache;
use self::links::{Link, LinkCache};
use super::archive::{Archive, Archived, ArchivedHistory, Kept};
use super::corrupt;
use super::head::{EntryHead, Latest};
use super::log::{Location, Segments};
use super::logged;
use crate::backend::history::{Body, Chain, Current, Rebuilder};
use crate::error::Result;
use crate::record::{Address, VersionInfo};
use crate::value::Document;

pub(super) struct Versions {
    segments: Arc<Segments>,
    /// Replacing it waits for its readers, after which the files that it left out can go.
    pub(super) archive: RwLock<Archive>,
    pub(super) cache: ValueCache,
    pub(super) links: LinkCache,
}

/// Take one before looking a head up. The archive is then never ahead of that head.
pub(super) struct Reader<'a> {
    versions: &'a Versions,
    archive: RwLockReadGuard<'a, Archive>,
}

/// A key's newest version, as the next one sees it.
pub(super) struct Newest<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) address: &'a Address,
    pub(super) latest: &'a Latest,
}

impl Current for Newest<'_> {
    fn info(&self) -> &VersionInfo {
        &self.latest.info
    }

    fn chain(&self) -> Option<Chain> {
        self.reader.versions.cache.is_trusted(self.address).then_some(self.latest.chain)
    }

    fn value(&self) -> Result<Option<Document>> {
        let Self { reader, address, latest } = self;
        reader
            .versions
            .cache
            .get(address, latest.top.location)
            .map_or_else(|| reader.load_current(address, latest), |value| Ok(Some(value)))
    }
}

impl Versions {
    pub(super) fn new(segments: Arc<Segments>, archive: Archive, cache_bytes: u64) -> Self {
        let for_the_past = cache_bytes / 8;
        let (cache, links) =
            (ValueCache::new(cache_bytes - for_the_past), LinkCache::new(for_the_past));
        Self { segments, archive: RwLock::new(archive), cache, links }
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader { versions: self, archive: self.archive.read() }
    }
}

impl Reader<'_> {
    /// The value of a key's newest version, or `None` for a tombstone.
    pub(super) fn current(&self, address: &Address, latest: &Latest) -> Result<Option<Document>> {
        if let Some(value) = self.versions.cache.get(address, latest.top.location) {
            return Ok(Some(value));
        }
        let value = self.load_current(address, latest)?;
        Ok(value.inspect(|value| {
            self.versions.cache.insert(address, latest.top.location, value.clone())
        }))
    }

    /// Whether compaction has dropped a timed entry. The index can keep its head for longer.
    pub(super) fn has_dropped(&self, address: &Address, entry: &EntryHead) -> bool {
        self.archive.covers(address, entry.location)
            && matches!(self.archive.find(address), Ok(None))
    }

    pub(super) fn entry_value(&self, address: &Address, entry: &EntryHead) -> Result<Bytes> {
        if !self.archive.covers(address, entry.location) {
            return Ok(logged::read(&self.versions.segments, address, entry.location)?.1);
        }
        match self.archive.find(address)? {
            Some(Archived {
                kept: Kept::Entry { revision, value: Some(value), .. }, pack, ..
            }) if revision == entry.revision => pack.entry_value(value),
            _ => Err(corrupt(format_args!("the {address} is damaged"))),
        }
    }

    /// The history to which one of the key's links has led.
    fn archived(&self, address: &Address) -> Result<ArchivedHistory<'_>> {
        (self.archive.find(address)?.and_then(Archived::into_history))
            .ok_or_else(|| corrupt("the key's versions are missing from the archive"))
    }

    fn load_current(&self, address: &Address, latest: &Latest) -> Result<Option<Document>> {
        let read = |at| links::read_with_body(&self.versions.segments, address, at);
        self.load(address, latest.top.location, latest.info.number, read)
    }

    fn load(
        &self,
        address: &Address,
        location: Location,
        number: u64,
        read: impl Fn(Location) -> Result<(Link, Body)>,
    ) -> Result<Option<Document>> {
        // The current value may rest on the same damage.
        let forget = |_: &_| self.versions.cache.distrust(address);
        Ok(self
            .read_chain(address, location, number, read)
            .inspect_err(forget)?
            .map(Document::trusted))
    }

    /// Reads version `wanted`, which was logged at `location`, through its deltas down to a full
    /// copy.
    fn read_chain(
        &self,
        address: &Address,
        mut location: Location,
        wanted: u64,
        read: impl Fn(Location) -> Result<(Link, Body)>,
    ) -> Result<Option<Bytes>> {
        let broken = || corrupt(format_args!("the value of version {wanted} is damaged"));
        let (mut deltas, mut number) = (Vec::new(), wanted);
        let base = loop {
            if self.archive.covers(address, location) {
                break self.archived(address)?.value(number)?.map_or(Body::Tombstone, Body::Whole);
            }
            let (link, body) = read(location)?;
            if link.mark.number != number {
                return Err(broken());
            }
            match body {
                delta @ Body::Delta { .. } => deltas.push(delta),
                base => break base,
            }
            // The numbers fall, so this ends.
            (location, number) = link.previous.zip(number.checked_sub(1)).ok_or_else(broken)?;
        };
        if deltas.is_empty() && matches!(base, Body::Tombstone) {
            return Ok(None);
        }
        let mut rebuilder = Rebuilder::default();
        [base].into_iter().chain(deltas.into_iter().rev()).for_each(|body| rebuilder.advance(body));
        rebuilder.value().map(Some).ok_or_else(broken)
    }
}
