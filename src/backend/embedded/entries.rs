//! Reads, lists and counts plain entries.

use std::ops::RangeBounds;

use super::Engine;
use super::head::{EntryHead, Head};
use super::logged::Expiry;
use super::versions::Reader;
use crate::backend::{PlainEntry, STEP, Scan, Span, Step};
use crate::error::Result;
use crate::record::Address;

impl Engine {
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
}
