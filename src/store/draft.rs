//! A value to write, with what goes along with it.

use bytes::Bytes;

use crate::backend::{Content, NewVersion};
use crate::error::{Error, Result};
use crate::record::{Annotations, UserId};
use crate::value::{Document, Limits};

/// An encoded value for [`Store::write`](crate::Store::write). The key keeps its metadata and
/// user ids unless they are given here.
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    value: Document,
    metadata: Option<Document>,
    user_ids: Option<Vec<UserId>>,
}

impl Draft {
    /// Writes `value` and keeps the rest.
    pub fn new(value: Document) -> Self {
        Self { value, metadata: None, user_ids: None }
    }

    /// Replaces the metadata with a map. An empty one clears it.
    pub fn metadata(self, metadata: Document) -> Self {
        Self { metadata: Some(metadata), ..self }
    }

    /// Replaces the ids of the users whose data this is.
    pub fn user_ids(self, ids: impl IntoIterator<Item: Into<UserId>>) -> Self {
        Self { user_ids: Some(collect_user_ids(ids)), ..self }
    }

    pub(crate) fn check(self, limits: &Limits, stamp: Annotations) -> Result<NewVersion> {
        self.value.check_limits(limits, 0)?;
        let metadata =
            self.metadata.map(|metadata| check_metadata(&metadata, limits)).transpose()?;
        let user_ids = self.user_ids.map(|ids| check_user_ids(ids, limits)).transpose()?;
        Ok(NewVersion {
            content: Content::Full(self.value),
            annotations: Annotations { metadata, user_ids, ..stamp },
        })
    }
}

/// Returns the metadata as it is stored.
pub(super) fn check_metadata(metadata: &Document, limits: &Limits) -> Result<Bytes> {
    if !metadata.is_map() {
        return Err(Error::invalid("the metadata must be a struct or a map"));
    }
    let bytes = metadata.as_msgpack();
    limits.check_metadata("the metadata", bytes.len())?;
    // Only the empty map fits in one byte.
    Ok(if bytes.len() == 1 { Bytes::new() } else { Bytes::copy_from_slice(bytes) })
}

/// Stops once there are more than any limit allows, as each takes two bytes at least.
pub(super) fn collect_user_ids(ids: impl IntoIterator<Item: Into<UserId>>) -> Vec<UserId> {
    ids.into_iter().take(Limits::MAX.metadata_bytes / 2 + 1).map(Into::into).collect()
}

pub(super) fn check_user_ids(ids: Vec<UserId>, limits: &Limits) -> Result<Vec<UserId>> {
    ids.iter().try_for_each(|id| limits.check_name("a user id", id.as_str()))?;
    limits
        .check_metadata("the list of user ids", ids.iter().map(|id| id.as_str().len() + 1).sum())?;
    Ok(ids)
}
