//! Logged versions as links of their key's chain, and a cache of those that reads of the past have met.
//!
//! Such a read follows a few dozen links, and whoever looks at one earlier version mostly goes on to
//! its neighbours. A place in the log is never used again, so nothing here gets stale.

use bytes::Bytes;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::super::corrupt;
use super::super::log::{Location, Position, Segments};
use super::super::logged::{self, Change, Logged, LoggedVersion};
use crate::backend::history::{Body, Mark};
use crate::error::Result;
use crate::record::Address;

/// What it takes to find a version.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) mark: Mark,
    pub(super) previous: Option<Location>,
    pub(super) jump: Option<Location>,
}

pub(in super::super) struct LinkCache(Cache<Position, (Link, Option<Body>), BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Position, (Link, Option<Body>)> for BySize {
    fn weight(&self, _: &Position, (_, body): &(Link, Option<Body>)) -> u64 {
        const BOOKKEEPING: u64 = 200;
        match body {
            Some(Body::Whole(bytes) | Body::Delta { splices: bytes, .. }) => {
                BOOKKEEPING + bytes.len() as u64
            }
            _ => BOOKKEEPING,
        }
    }
}

impl Link {
    fn of(version: &LoggedVersion) -> Self {
        Self { mark: (&version.info).into(), previous: version.previous, jump: version.jump }
    }
}

impl LinkCache {
    pub(super) fn new(bytes: u64) -> Self {
        const USUAL_WEIGHT: u64 = 400;
        Self(Cache::with_weighter((bytes / USUAL_WEIGHT) as usize, bytes, BySize))
    }

    pub(super) fn link(&self, log: &Segments, address: &Address, at: Location) -> Result<Link> {
        let read = || Ok((Link::of(&*read_version(log, address, at)?), None));
        self.0.get_or_insert_with(&at.start, read).map(|(link, _)| link)
    }

    pub(super) fn with_body(
        &self,
        log: &Segments,
        address: &Address,
        at: Location,
    ) -> Result<(Link, Body)> {
        if let Some((link, Some(body))) = self.0.get(&at.start) {
            return Ok((link, body));
        }
        let (link, mut body) = read_with_body(log, address, at)?;
        if let Body::Delta { splices, .. } = &mut body {
            // Or it would keep its whole record in memory.
            *splices = Bytes::copy_from_slice(splices);
        }
        self.0.insert(at.start, (link, Some(body.clone())));
        Ok((link, body))
    }

    pub(in super::super) fn clear(&self) {
        self.0.clear();
    }
}

pub(super) fn read_version(
    log: &Segments,
    address: &Address,
    at: Location,
) -> Result<Box<LoggedVersion>> {
    version_in(logged::read_meta(log, address, at)?, at)
}

pub(super) fn read_with_body(
    log: &Segments,
    address: &Address,
    at: Location,
) -> Result<(Link, Body)> {
    let (record, bytes) = logged::read(log, address, at)?;
    let version = version_in(record, at)?;
    Ok((Link::of(&version), Body::unpack(version.form, bytes, &version.info)))
}

/// Its links lead back, so following them ends.
fn version_in(record: Logged, at: Location) -> Result<Box<LoggedVersion>> {
    let leads_back = |version: &LoggedVersion| {
        version.previous.iter().chain(&version.jump).all(|to| to.start < at.start)
    };
    match record.change {
        Change::Record { version: Some(version), .. } if leads_back(&version) => Ok(version),
        _ => Err(corrupt(format_args!("{} is damaged: it is not a version", at.start))),
    }
}
