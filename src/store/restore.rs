//! Brings an earlier value back, as a new version.

use super::access::Access;
use super::data_store::read_version;
use super::requests::{Class, Pending, Storage};
use super::transform::{Transformed, run_one};
use super::{Entry, Store};
use crate::backend::{Content, NewVersion, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Annotations, At, Cause};

impl Store {
    /// Writes the version at `at` again, with its metadata and user ids, and returns the new
    /// version's number. Nothing is erased, so a restore can itself be undone.
    ///
    /// For a player, the purchases made since then are delivered again at the next load.
    ///
    /// # Errors
    /// `NotFound` if the key has no such version, and `SessionLocked` while it is in use.
    pub fn restore(&self, key: &str, at: At) -> Pending<u64> {
        let stamp = self.stamp(Cause::Restore);
        self.on_key(key, move |turn, address| async move {
            let Version { info, value } = find(&turn, &address, at).await?;
            let annotations = Annotations {
                metadata: Some(info.metadata),
                user_ids: Some(info.user_ids),
                schema: Some(info.schema),
                ledger: Some(info.ledger),
                ..stamp
            };
            let content = value.map_or(Content::Tombstone, Content::Full);
            Access::Plain.put(&turn, &address, NewVersion { content, annotations }.into()).await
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
                let earlier = find(&turn, &target.address, at)
                    .await
                    .map_err(|error| turn.name_keys(error))?;
                let graft = move |entry: &mut Entry| {
                    let grafted = graft(entry, &earlier, path.as_str())
                        .map_err(|error| entry.named(error))?;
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

async fn find(storage: &Storage, address: &Address, at: At) -> Result<Version> {
    read_version(storage, address, at).await?.ok_or_else(|| match at {
        At::Time(time) => not_found(format_args!("the key did not exist at {time}")),
        _ => not_found("the key does not exist"),
    })
}

/// The entry's value with the part at `path` as `earlier` had it.
fn graft(entry: &Entry, earlier: &Version, path: &str) -> Result<crate::value::Document> {
    let number = earlier.info.number;
    let old = earlier
        .value
        .as_ref()
        .ok_or_else(|| not_found(format_args!("version {number} is a removal")))?;
    let (info, current) = entry
        .info()
        .zip(entry.document())
        .ok_or_else(|| not_found("the key is removed; restore it whole"))?;
    if info.schema() != earlier.info.schema {
        let message = format_args!(
            "version {number} has another schema number, so {path:?} may mean something else there"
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
