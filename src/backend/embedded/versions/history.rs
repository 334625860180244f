//! Finds and lists earlier versions by following their links.

use super::super::corrupt;
use super::super::head::Latest;
use super::super::log::Location;
use super::super::logged::{self, Change, LoggedVersion};
use super::Versions;
use crate::backend::{HistoryRange, Order, Version};
use crate::error::Result;
use crate::record::{Address, At, VersionInfo};

struct Found {
    location: Location,
    version: Box<LoggedVersion>,
}

impl Versions {
    pub(in super::super) fn at(
        &self,
        address: &Address,
        latest: &Latest,
        at: At,
    ) -> Result<Option<Version>> {
        let is_too_new = |info: &VersionInfo| match at {
            At::Latest => false,
            At::Version(number) => info.number > number,
            At::Time(time) => info.time > time,
        };
        let is_wanted =
            |info: &VersionInfo| !matches!(at, At::Version(number) if number != info.number);
        if !is_too_new(&latest.info) {
            let current =
                || Ok(Version { info: latest.info.clone(), value: self.current(address, latest)? });
            return is_wanted(&latest.info).then(current).transpose();
        }
        let found = self
            .newest_unless(address, latest, is_too_new)?
            .filter(|found| is_wanted(&found.version.info));
        found
            .map(|found| {
                Ok(Version { info: found.version.info, value: self.load(address, found.location)? })
            })
            .transpose()
    }

    pub(in super::super) fn history(
        &self,
        address: &Address,
        latest: &Latest,
        range: &HistoryRange,
    ) -> Result<Vec<VersionInfo>> {
        let (from, until) = (*range.times.start(), *range.times.end());
        // Links lead back only, so both orders walk down from a highest version.
        let (above, highest) = match range.order {
            Order::NewestFirst => {
                (0, range.after.map_or(u64::MAX, |after| after.saturating_sub(1)))
            }
            Order::OldestFirst => {
                let above = match range.after {
                    Some(after) => after,
                    None => self
                        .newest_unless(address, latest, |info| info.time >= from)?
                        .map_or(0, |f| f.version.info.number),
                };
                (above, above.saturating_add(range.limit as u64))
            }
        };
        let mut next =
            self.newest_unless(address, latest, |info| info.time > until || info.number > highest)?;
        let mut listed = Vec::new();
        while let Some(Found { version, .. }) =
            next.filter(|f| f.version.info.time >= from && f.version.info.number > above)
        {
            listed.push(version.info);
            next = version
                .previous
                .filter(|_| listed.len() < range.limit)
                .map(|at| self.version_at(address, at))
                .transpose()?;
        }
        if range.order == Order::OldestFirst {
            listed.reverse();
        }
        Ok(listed)
    }

    /// The newest version that is not too new. Whatever follows a too new version is too new.
    fn newest_unless(
        &self,
        address: &Address,
        latest: &Latest,
        is_too_new: impl Fn(&VersionInfo) -> bool,
    ) -> Result<Option<Found>> {
        let mut here = self.version_at(address, latest.top.location)?;
        while is_too_new(&here.version.info) {
            // A damaged jump target need not stand in the way of a nearer version.
            let far = here.version.jump.and_then(|jump| self.version_at(address, jump).ok());
            here = match (far.filter(|far| is_too_new(&far.version.info)), here.version.previous) {
                (Some(far), _) => far,
                (None, Some(previous)) => self.version_at(address, previous)?,
                (None, None) => return Ok(None),
            };
        }
        Ok(Some(here))
    }

    fn version_at(&self, address: &Address, location: Location) -> Result<Found> {
        let leads_back = |version: &LoggedVersion| {
            version.previous.iter().chain(&version.jump).all(|to| to.start < location.start)
        };
        match logged::read_meta(&self.segments, address, location)?.change {
            Change::Record { version: Some(version), .. } if leads_back(&version) => {
                Ok(Found { location, version })
            }
            _ => Err(corrupt(format_args!("{} is not a version", location.start))),
        }
    }
}
