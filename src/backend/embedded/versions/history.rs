//! Finds and lists earlier versions: by their links in the log, and then in the archive.

use super::super::archive::Archived;
use super::super::head::Latest;
use super::super::log::Location;
use super::super::logged::LoggedVersion;
use super::{Reader, Versions, links};
use crate::backend::history::Mark;
use crate::backend::{HistoryRange, Order, Version};
use crate::error::Result;
use crate::record::{Address, At, VersionInfo};

/// Where a link leads.
enum Place {
    Log(Location),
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
        let is_too_new = |mark: Mark| mark.is_after(at);
        let is_wanted =
            |info: &VersionInfo| !matches!(at, At::Version(number) if number != info.number);
        if !is_too_new((&latest.info).into()) {
            let current =
                || Ok(Version { info: latest.info.clone(), value: self.current(address, latest)? });
            return is_wanted(&latest.info).then(current).transpose();
        }
        let found = match self.newest_unless(address, latest, is_too_new)? {
            Place::Log(location) => Some((location, self.logged(address, location)?.info)),
            Place::Archive => {
                self.archived(address)?.find(at)?.map(|info| (Location::ARCHIVED, info))
            }
            Place::Nowhere => None,
        };
        (found.filter(|(_, info)| is_wanted(info)))
            .map(|(location, info)| {
                let Versions { links, segments, .. } = self.versions;
                let read = |at| links.with_body(segments, address, at);
                Ok(Version { value: self.load(address, location, info.number, read)?, info })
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
            && let Place::Log(before) =
                self.newest_unless(address, latest, |mark| mark.time >= *range.times.start())?
        {
            lowest = lowest.max(self.logged(address, before)?.info.number.saturating_add(1));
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
        let is_too_new = |mark: Mark| mark.time > *range.times.end() || mark.number > highest;
        let mut next = self.newest_unless(address, latest, is_too_new)?;
        while let Place::Log(location) = next {
            let version = self.logged(address, location)?;
            if version.info.time < *range.times.start() || version.info.number < lowest {
                return Ok(false);
            }
            listed.push(version.info);
            if listed.len() >= range.limit {
                return Ok(false);
            }
            next = self.place_of(address, version.previous);
        }
        Ok(matches!(next, Place::Archive))
    }

    /// The newest version that is not too new. Whatever follows a too new version is too new.
    fn newest_unless(
        &self,
        address: &Address,
        latest: &Latest,
        is_too_new: impl Fn(Mark) -> bool,
    ) -> Result<Place> {
        let link_at = |at| self.versions.links.link(&self.versions.segments, address, at);
        let mut here = self.place_of(address, Some(latest.top.location));
        // A listing from the newest version on is the usual one, and has no use for the cache.
        if !is_too_new((&latest.info).into()) {
            return Ok(here);
        }
        while let Place::Log(location) = here
            && let link = link_at(location)?
            && is_too_new(link.mark)
        {
            // A damaged jump target need not stand in the way of a nearer version.
            here = match self.place_of(address, link.jump) {
                Place::Log(far) if link_at(far).is_ok_and(|far| is_too_new(far.mark)) => {
                    Place::Log(far)
                }
                _ => self.place_of(address, link.previous),
            };
        }
        Ok(here)
    }

    fn place_of(&self, address: &Address, link: Option<Location>) -> Place {
        match link {
            None => Place::Nowhere,
            Some(location) if self.archive.covers(address, location) => Place::Archive,
            Some(location) => Place::Log(location),
        }
    }

    fn logged(&self, address: &Address, location: Location) -> Result<Box<LoggedVersion>> {
        links::read_version(&self.versions.segments, address, location)
    }
}
