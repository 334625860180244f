//! Names many keys at once.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Address, Patterns};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Selection {
    Key(Address),
    /// The records whose addresses start with this. It takes in none of the vault's own entries.
    Prefix(Address),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct KeySet {
    prefixes: Vec<Address>,
    keys: BTreeSet<Address>,
    concealed: Patterns,
}

impl Selection {
    pub(crate) fn contains(&self, address: &Address) -> bool {
        match self {
            Self::Key(key) => key == address,
            Self::Prefix(prefix) => is_record_under(prefix, address),
        }
    }
}

fn is_record_under(prefix: &Address, address: &Address) -> bool {
    address.as_str().starts_with(prefix.as_str()) && address.reserved_store().is_none()
}

impl From<Selection> for KeySet {
    fn from(selection: Selection) -> Self {
        match selection {
            Selection::Key(key) => Self { keys: [key].into(), ..Self::default() },
            Selection::Prefix(prefix) => Self { prefixes: vec![prefix], ..Self::default() },
        }
    }
}

impl KeySet {
    /// Holds only checksums. These keys may also be plain entries.
    pub(crate) fn concealing(patterns: &Patterns) -> Self {
        Self { concealed: patterns.concealed(), ..Self::default() }
    }

    pub(crate) fn extend(&mut self, keys: impl IntoIterator<Item = Address>) {
        self.keys.extend(keys);
    }

    /// Those that were added one by one.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Address> {
        self.keys.iter()
    }

    pub(crate) fn contains(&self, address: &Address) -> bool {
        self.keys.contains(address)
            || self.prefixes.iter().any(|prefix| is_record_under(prefix, address))
            || self.concealed.select(address)
    }

    /// What both have concealed is not compared.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let reaches_into = |a: &Self, b: &Self| {
            a.keys.iter().any(|key| b.contains(key))
                || a.prefixes.iter().any(|a| b.prefixes.iter().any(|b| is_record_under(b, a)))
        };
        reaches_into(self, other) || reaches_into(other, self)
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::Prefix(all) if *all == Address::lowest() => f.write_str("the whole vault"),
            Self::Prefix(all) if *all == Address::store_prefix(all.store()) => {
                write!(f, "store {:?}", all.store())
            }
            Self::Prefix(prefix) => write!(f, "{prefix} and all that start with it"),
        }
    }
}
