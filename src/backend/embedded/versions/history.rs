//! Finds and lists earlier versions: by their links in the log, and then in the archive.

use super::super::archive::Archived;
use super::super::corrupt;
use super::super::head::Latest;
use super::super::log::Location;
use super::super::logged::{self, Change, LoggedVersion};
use super::Reader;
use crate::backend::history::Mark;
use crate::backend::{HistoryRange, Order, Version};
use crate::error::Result;
use crate::record::{Address, At, VersionInfo};

/// Where a link leads.
enum Link {
    Log(Location, Box<LoggedVersion>),
    Archive,
    /// Before the first version.
    Nowhere,
}

impl Reader<'_> {
    pub(in super::super) fn at(
        &self,
        address: &Address,
        latest: &Latest,
        at: At,
    ) -> Result<Option<Version>> {
        let is_too_new = |info: &VersionInfo| Mark::from(info).is_after(at);
        let is_wanted =
            |info: &VersionInfo| !matches!(at, At::Version(number) if number != info.number);
        if !is_too_new(&latest.info) {
            let current =
                || Ok(Version { info: latest.info.clone(), value: self.current(address, latest)? });
            return is_wanted(&latest.info).then(current).transpose();
        }
        let found = match self.newest_unless(address, latest, is_too_new)? {
            Link::Log(location, version) => Some((location, version.info)),
            Link::Archive => {
                self.archived(address)?.find(at)?.map(|info| (Location::ARCHIVED, info))
            }
            Link::Nowhere => None,
        };
        (found.filter(|(_, info)| is_wanted(info)))
            .map(|(location, info)| {
                Ok(Version { value: self.load(address, location, info.number)?, info })
            })
            .transpose()
    }

    pub(in super::super) fn has_version(
        &self,
        address: &Address,
        latest: &Latest,
        number: u64,
    ) -> Result<bool> {
        let nearest = self.history(address, latest, &HistoryRange::newest_up_to(number))?;
        Ok(nearest.first().is_some_and(|info| info.number == number))
    }

    pub(in super::super) fn history(
        &self,
        address: &Address,
        latest: &Latest,
        range: &HistoryRange,
    ) -> Result<Vec<VersionInfo>> {
        let (mut lowest, highest) = range.numbers().into_inner();
        let mut listed = Vec::new();
        if range.order == Order::NewestFirst {
            if self.walk_down(address, latest, range, (lowest, highest), &mut listed)? {
                self.archived(address)?.list(range, &mut listed)?;
            }
            return Ok(listed);
        }

        if let Some(archived) = self.archive.find(address)?.and_then(Archived::into_history) {
            archived.list(range, &mut listed)?;
            lowest = lowest.max(archived.latest_number().saturating_add(1));
        }
        let Some(room @ 1..) = range.limit.checked_sub(listed.len()) else { return Ok(listed) };
        if range.after.is_none()
            && let Link::Log(_, before) =
                self.newest_unless(address, latest, |info| info.time >= *range.times.start())?
        {
            lowest = lowest.max(before.info.number.saturating_add(1));
        }
        // Links lead back only, but the log has no gaps, so the last version of the page is known.
        let mut logged = Vec::new();
        self.walk_down(
            address,
            latest,
            range,
            (lowest, lowest.saturating_add(room as u64 - 1)),
            &mut logged,
        )?;
        listed.extend(logged.into_iter().rev());
        Ok(listed)
    }

    /// Lists the logged versions from `highest` down to `lowest`. Returns whether the archive may
    /// have more.
    fn walk_down(
        &self,
        address: &Address,
        latest: &Latest,
        range: &HistoryRange,
        (lowest, highest): (u64, u64),
        listed: &mut Vec<VersionInfo>,
    ) -> Result<bool> {
        let is_too_new =
            |info: &VersionInfo| info.time > *range.times.end() || info.number > highest;
        let mut next = self.newest_unless(address, latest, is_too_new)?;
        while let Link::Log(_, version) = next {
            if version.info.time < *range.times.start() || version.info.number < lowest {
                return Ok(false);
            }
            listed.push(version.info);
            if listed.len() >= range.limit {
                return Ok(false);
            }
            next = self.follow(address, version.previous)?;
        }
        Ok(matches!(next, Link::Archive))
    }

    /// The newest version that is not too new. Whatever follows a too new version is too new.
    fn newest_unless(
        &self,
        address: &Address,
        latest: &Latest,
        is_too_new: impl Fn(&VersionInfo) -> bool,
    ) -> Result<Link> {
        let mut here = self.follow(address, Some(latest.top.location))?;
        while let Link::Log(_, version) = &here
            && is_too_new(&version.info)
        {
            // A damaged jump target need not stand in the way of a nearer version.
            here = match self.follow(address, version.jump) {
                Ok(Link::Log(location, far)) if is_too_new(&far.info) => Link::Log(location, far),
                _ => self.follow(address, version.previous)?,
            };
        }
        Ok(here)
    }

    fn follow(&self, address: &Address, link: Option<Location>) -> Result<Link> {
        let Some(location) = link else { return Ok(Link::Nowhere) };
        if self.archive.covers(address, location) {
            return Ok(Link::Archive);
        }
        let leads_back = |version: &LoggedVersion| {
            version.previous.iter().chain(&version.jump).all(|to| to.start < location.start)
        };
        match logged::read_meta(&self.versions.segments, address, location)?.change {
            Change::Record { version: Some(version), .. } if leads_back(&version) => {
                Ok(Link::Log(location, version))
            }
            _ => Err(corrupt(format_args!("{} is damaged: it is not a version", location.start))),
        }
    }
}
