//! Reads and lists records and their versions.

use super::Engine;
use super::head::{Head, Latest, RecordHead};
use super::versions::Reader;
use crate::backend::{Fetch, HistoryRange, RecordState, Scan, Version};
use crate::error::Result;
use crate::record::{Address, At, Pins, VersionInfo};

impl Engine {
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
}
