//! One key as a transform sees it.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::draft::{check_metadata, check_user_ids, collect_user_ids};
use crate::backend::{Content, NewVersion, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Annotations, Cause, KeyInfo, UserId};
use crate::value::{Document, Limits};

/// The latest state of one key, inside a transform. If nothing is set on it, nothing is written.
#[derive(Debug)]
pub struct Entry {
    address: Address,
    limits: Limits,
    /// `None` unless the key held a value.
    info: Option<KeyInfo>,
    value: Option<Document>,
    changed: bool,
    annotations: Annotations,
}

impl Entry {
    pub(super) fn new(
        address: Address,
        limits: Limits,
        latest: Option<Version>,
        stamp: Annotations,
    ) -> Self {
        let (info, value) =
            latest.map_or((None, None), |latest| (Some(KeyInfo(latest.info)), latest.value));
        let info = info.filter(|info| !info.is_deleted());
        Self { address, limits, info, value, changed: false, annotations: stamp }
    }

    /// The key.
    pub fn key(&self) -> &str {
        self.address.key()
    }

    /// The version that the transform started from, or `None` if the key held no value.
    pub fn info(&self) -> Option<&KeyInfo> {
        self.info.as_ref()
    }

    /// The value, with what this transform has set so far.
    ///
    /// # Errors
    /// `WrongType` if it does not fit `T`.
    pub fn get<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.value.as_ref().map(Document::decode).transpose().map_err(|error| self.named(error))
    }

    /// The same, undecoded.
    pub fn document(&self) -> Option<&Document> {
        self.value.as_ref()
    }

    /// Replaces the value.
    pub fn set<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.set_document(
            Document::encode_at("", value, &self.limits).map_err(|error| self.named(error))?,
        )
    }

    /// Replaces the value with one that is already encoded.
    pub fn set_document(&mut self, value: Document) -> Result<()> {
        value.check_limits(&self.limits, 0).map_err(|error| self.named(error))?;
        (self.value, self.changed) = (Some(value), true);
        Ok(())
    }

    /// Replaces the metadata with a struct or a map. An empty one clears it.
    ///
    /// # Errors
    /// `NotFound` if the key has no value; set one first.
    pub fn set_metadata<T: Serialize + ?Sized>(&mut self, metadata: &T) -> Result<()> {
        let checked = Document::encode_at("", metadata, &self.limits)
            .and_then(|map| check_metadata(&map, &self.limits));
        self.annotations.metadata = Some(self.annotate(checked)?);
        Ok(())
    }

    /// Replaces the ids of the users whose data this is.
    ///
    /// # Errors
    /// `NotFound` if the key has no value; set one first.
    pub fn set_user_ids(&mut self, ids: impl IntoIterator<Item: Into<UserId>>) -> Result<()> {
        let checked = check_user_ids(collect_user_ids(ids), &self.limits);
        self.annotations.user_ids = Some(self.annotate(checked)?);
        Ok(())
    }

    /// Removes the key, as [`Store::remove`](crate::Store::remove) does.
    pub fn remove(&mut self) {
        (self.value, self.changed) = (None, self.info.is_some());
    }

    fn annotate<T>(&mut self, checked: Result<T>) -> Result<T> {
        if self.value.is_none() {
            return Err(self.named(Error::new(
                ErrorKind::NotFound,
                "a key without a value has no metadata or user ids",
            )));
        }
        self.changed |= checked.is_ok();
        checked.map_err(|error| self.named(error))
    }

    pub(crate) fn named(&self, error: Error) -> Error {
        error.about(&self.address)
    }

    pub(super) fn address(&self) -> &Address {
        &self.address
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.changed
    }

    /// The version to write, if any. `written` lists every key that the transform changed.
    pub(super) fn into_version(self, written: &[Address]) -> Option<NewVersion> {
        let mut annotations = self.annotations;
        annotations.linked =
            written.iter().filter(|other| **other != self.address).cloned().collect();
        if self.value.is_none() {
            annotations.causes = annotations.causes.without(Cause::Write) | Cause::Remove;
        }
        self.changed.then(|| NewVersion {
            content: self.value.map_or(Content::Tombstone, Content::Full),
            annotations,
        })
    }
}
