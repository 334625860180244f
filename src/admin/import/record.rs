//! A record between its file and the vault.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::backend::NewVersion;
use crate::error::Result;
use crate::players::receipts::REFUND_SUFFIX;
use crate::record::{Annotations, UserId};
use crate::store::Draft;
use crate::value::{Document, Limits};

/// Where in the input a record is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Place {
    Line(usize),
    File(String),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::File(name) => write!(f, "file {name:?}"),
        }
    }
}

/// What is checked against the vault. It is small, so going over all of them again is cheap.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Head {
    pub(super) place: Place,
    pub(super) store: Option<String>,
    pub(super) scope: Option<String>,
    pub(super) key: String,
    pub(super) goods: Goods,
}

/// Which purchases the value of unsaved data contains.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Goods {
    /// Those of this version, if it is given, and else those of the current one.
    pub(super) base_version: Option<u64>,
    /// And these receipts.
    pub(super) delivered: Vec<String>,
}

impl Head {
    pub(super) fn check(&self, limits: &Limits) -> Result<()> {
        limits.check_name("the key", &self.key)?;
        self.store.iter().try_for_each(|store| limits.check_name("the store name", store))?;
        self.scope.iter().try_for_each(|scope| limits.check_name("the scope", scope))?;
        self.goods.delivered.iter().try_for_each(|id| {
            // A refund is named by its purchase, a NUL and a word.
            limits.check_name("a receipt id", id.strip_suffix(REFUND_SUFFIX).unwrap_or(id))
        })
    }
}

/// What is written, with documents as their checked bytes. `None` keeps what the key has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Body {
    pub(super) value: Bytes,
    pub(super) metadata: Option<Bytes>,
    pub(super) user_ids: Option<Vec<UserId>>,
    pub(super) schema: Option<u32>,
}

impl Body {
    pub(super) fn into_version(self, limits: &Limits, stamp: Annotations) -> Result<NewVersion> {
        let mut draft = Draft::new(Document::trusted(self.value));
        if let Some(metadata) = self.metadata {
            draft = draft.metadata(Document::trusted(metadata));
        }
        if let Some(ids) = self.user_ids {
            draft = draft.user_ids(&ids);
        }
        draft.check(limits, Annotations { schema: self.schema, ..stamp })
    }
}
