//! Brings an earlier value back, as a new version.

use std::collections::BTreeSet;

use super::access::Access;
use super::data_store::read_version;
use super::requests::{Class, Conflicts, Pending, Storage};
use super::transform::{Transformed, run_one};
use super::{Entry, Store};
use crate::backend::{Content, Fetch, HistoryRange, NewVersion, Order, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Annotations, At, Cause, Revision, VersionInfo};
use crate::value::Document;

impl Store {
    /// Writes the version at `at` again, with its metadata and user ids, and returns the new
    /// version's number. Nothing is erased, so a restore can itself be undone.
    ///
    /// For a player, the purchases made since then are delivered again at the next load. For one who is
    /// online or has traded since, see [`admin::Rewind`](crate::admin::Rewind).
    ///
    /// # Errors
    /// `NotFound` if the key has no such version, `SessionLocked` while it is in use, and `CutsATrade` if it
    /// has been changed together with another key since.
    pub fn restore(&self, key: &str, at: At) -> Pending<u64> {
        let stamp = self.stamp(Cause::Restore);
        self.on_key(key, move |turn, address| async move {
            let mut conflicts = Conflicts::default();
            loop {
                let (earlier, seen) = find_unless_traded(&turn, &address, at).await?;
                let version = as_new_version(earlier, stamp.clone());
                let write = Access::Plain.write(&address, Some(seen), Some(version.into()));
                match turn
                    .commit(vec![write])
                    .await?
                    .and_then(|applied| applied.versions.first().copied())
                {
                    Some(number) => return Ok(number),
                    None => conflicts.count()?,
                }
            }
        })
    }

    /// Brings back only the part at `path`, or removes it if it was not there then. Returns the
    /// new version's number. Purchases are not delivered again.
    ///
    /// # Errors
    /// As [`restore`](Self::restore), and `NotFound` if either side has no value or neither has
    /// the path.
    pub fn restore_path(&self, key: &str, at: At, path: impl AsRef<str>) -> Pending<u64> {
        let path = crate::value::Path::from(path.as_ref());
        if path.as_str().is_empty() {
            return self.restore(key, at);
        }
        let target = match self.target(key, Cause::Restore) {
            Ok(target) => target,
            Err(error) => return Pending::failed(error),
        };
        self.client().request(
            [target.address.clone()].into(),
            Class::Normal,
            move |turn| async move {
                let (earlier, _) = find_unless_traded(&turn, &target.address, at)
                    .await
                    .map_err(|error| turn.name_keys(error))?;
                let graft = move |entry: &mut Entry| {
                    let current = entry
                        .info()
                        .zip(entry.document())
                        .ok_or_else(|| not_found("the key is removed; restore it whole"));
                    let grafted = current
                        .and_then(|(info, value)| graft(value, &info.0, &earlier, path.as_str()));
                    let grafted = grafted.map_err(|error| entry.named(error))?;
                    entry.set_document(grafted)
                };
                let Transformed { version, .. } = run_one(&turn, target, graft).await?;
                Ok(version.unwrap_or_default())
            },
        )
    }
}

fn not_found(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::NotFound, message)
}

pub(crate) async fn find(storage: &Storage, address: &Address, at: At) -> Result<Version> {
    read_version(storage, address, at).await?.ok_or_else(|| match at {
        At::Time(time) => not_found(format_args!("the key did not exist at {time}")),
        _ => not_found("the key does not exist"),
    })
}

/// With the key's revision.
async fn find_unless_traded(
    storage: &Storage,
    address: &Address,
    at: At,
) -> Result<(Version, Revision)> {
    let earlier = find(storage, address, at).await?;
    let state = Access::Plain.read(storage, address, Fetch::InfoOnly).await?;
    if let Some(latest) = state.info() {
        check_cuts_no_trade(storage, address, latest, earlier.info.number).await?;
    }
    Ok((earlier, state.revision))
}

/// With its metadata, user ids, schema number and ledger position.
pub(crate) fn as_new_version(Version { info, value }: Version, stamp: Annotations) -> NewVersion {
    let annotations = Annotations {
        metadata: Some(info.metadata),
        user_ids: Some(info.user_ids),
        schema: Some(info.schema),
        ledger: Some(info.ledger),
        restores: Some(info.number),
        ..stamp
    };
    NewVersion { content: value.map_or(Content::Tombstone, Content::Full), annotations }
}

/// Visits the versions from `latest` back, for as long as they are `later`. Returns the first that is not.
pub(crate) async fn walk_back(
    storage: &Storage,
    address: &Address,
    latest: &VersionInfo,
    is_later: impl Fn(&VersionInfo) -> bool,
    mut visit: impl FnMut(&VersionInfo),
) -> Result<Option<VersionInfo>> {
    // Most keys have few versions to go back across.
    let (mut page, mut limit) = (vec![latest.clone()], 2);
    while let Some(oldest) = page.last().map(|oldest| oldest.number) {
        for info in page {
            if !is_later(&info) {
                return Ok(Some(info));
            }
            visit(&info);
        }
        if oldest == 1 {
            break;
        }
        let range = HistoryRange {
            times: HistoryRange::ALL_TIMES,
            order: Order::NewestFirst,
            after: Some(oldest),
            limit,
        };
        page = storage.query(|backend| backend.history(address, &range)).await?;
        limit = (limit * 8).min(1024);
    }
    Ok(None)
}

/// Fails if a version after `number` has partners.
pub(crate) async fn check_cuts_no_trade(
    storage: &Storage,
    address: &Address,
    latest: &VersionInfo,
    number: u64,
) -> Result<()> {
    let (mut partners, mut gift) = (BTreeSet::new(), None);
    let visit = |info: &VersionInfo| {
        partners.extend(info.linked.iter().filter(|key| !key.is_erased()).cloned());
        gift = info.gifts().first().cloned().or(gift.take());
    };
    walk_back(storage, address, latest, |info| info.number > number, visit).await?;
    match gift {
        _ if !partners.is_empty() => Err(cuts_a_trade(&Vec::from_iter(partners))),
        Some(id) => {
            let message = format_args!(
                "it has paid for the gift {id:?} since, so going back alone would duplicate that"
            );
            Err(Error::new(ErrorKind::CutsATrade, message))
        }
        None => Ok(()),
    }
}

pub(crate) fn cuts_a_trade(partners: &[Address]) -> Error {
    const NAMED: usize = 20;
    let mut names: Vec<_> = partners.iter().take(NAMED).map(ToString::to_string).collect();
    names.extend((partners.len() > NAMED).then(|| format!("and {} more", partners.len() - NAMED)));
    let message = format_args!(
        "going back would undo one side of a trade, and duplicate items. The partners are: {}",
        names.join("; ")
    );
    Error::new(ErrorKind::CutsATrade, message)
}

/// `current`, which is the value of `latest`, with the part at `path` as `earlier` had it.
pub(crate) fn graft(
    current: &Document,
    latest: &VersionInfo,
    earlier: &Version,
    path: &str,
) -> Result<Document> {
    let number = earlier.info.number;
    let old = earlier
        .value
        .as_ref()
        .ok_or_else(|| not_found(format_args!("version {number} is a removal")))?;
    if latest.schema != earlier.info.schema {
        let message = format_args!(
            "version {number} has another schema number, so {path:?} may mean something else there"
        );
        return Err(Error::invalid(message));
    }
    if earlier.info.ledger.beyond(&latest.ledger).next().is_some() {
        let message = format_args!(
            "version {number} has purchases that are waiting to be delivered again, \
             so they would come twice; restore it whole, or let the player join first"
        );
        return Err(Error::invalid(message));
    }
    match old.get(path)? {
        Some(part) => current.with(old.exact_path(path)?, &part),
        None if current.get(path)?.is_some() => current.without(path),
        None => Err(not_found(format_args!(
            "neither version {number} nor the current one has {path:?}"
        ))),
    }
}
