//! How a job's report names a record.

use std::fmt;

use serde::Serialize;

use crate::record::Address;

/// A record's full name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct KeyName {
    /// Its store.
    pub store: String,
    /// Its scope.
    pub scope: String,
    /// Its key.
    pub key: String,
}

impl KeyName {
    pub(super) fn of(address: &Address) -> Self {
        Self {
            store: address.store().into(),
            scope: address.scope().into(),
            key: address.key().into(),
        }
    }
}

impl fmt::Display for KeyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Address::new(&self.store, &self.scope, &self.key).fmt(f)
    }
}
