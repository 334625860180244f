//! An operator's care of the storage, and what it reports.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Reply;
use super::transfer::Dump;
use crate::error::Error;
use crate::record::{Address, Patterns};

/// Each of these may take long, and runs while commits go on.
pub(crate) trait Upkeep {
    /// Applies retention to all that is stored, and frees the space.
    fn compact(&self) -> Reply<'_, Compacted>;

    /// Reads and checks everything.
    fn verify(&self) -> Reply<'_, Findings>;

    /// Makes a vault in the new directory `to` that holds everything as of one moment.
    fn backup<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings>;

    /// The same with all that can still be read. The copy opens once it is
    /// [concluded](super::embedded::conclude_copy).
    fn salvage<'a>(&'a self, to: &'a Path) -> Reply<'a, Findings>;

    fn dump(&self) -> Dump;

    /// Removes the selected records and entries for good, and makes links to them name nobody.
    /// Nobody may write those keys until it has succeeded. After a failure each is whole or gone,
    /// and it can be asked for again.
    fn purge<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, ()>;

    /// Searches the storage itself for selected addresses, and not only what reads would show.
    fn find_remnants<'a>(&'a self, patterns: &'a Patterns) -> Reply<'a, BTreeSet<Remnant>>;
}

/// An address that a file or a table holds, as a key or as a link.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Remnant {
    pub(crate) place: String,
    pub(crate) address: Address,
}

impl fmt::Display for Remnant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} holds the {}", self.place, self.address)
    }
}

/// What a compaction did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compacted {
    /// The size of the stored data before, without the index and the reserve.
    pub bytes_before: u64,
    /// The same after.
    pub bytes_after: u64,
    /// Versions that were thinned or had expired, and temporary entries that had expired.
    pub versions_dropped: u64,
    /// Whether it met a value that is lost, which `verify` then names.
    pub met_losses: bool,
}

/// What a reading of a whole vault found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use = "damage is reported here, and not as an error"]
pub struct Findings {
    /// Keys that have a readable version.
    pub keys: u64,
    /// Readable versions.
    pub versions: u64,
    /// Each damaged place. Not all damage loses something, as some things are stored twice.
    pub damage: Vec<Error>,
    /// What can no longer be read, in order of store and key.
    pub losses: Vec<Loss>,
    /// Whether some damage may have taken more than `losses` lists. That happens if it hides whose
    /// data it was, and no index is left to tell.
    pub has_unknown_losses: bool,
    /// What is worth knowing but harmless, such as an index that will be rebuilt.
    pub notes: Vec<String>,
}

impl Findings {
    /// Whether nothing is damaged.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty() && self.losses.is_empty()
    }
}

/// Something of one key that can no longer be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub(crate) address: Address,
    pub(crate) versions: Option<RangeInclusive<u64>>,
    pub(crate) is_current: bool,
}

impl Loss {
    /// The key's store, or for one of the vault's own entries their kind, such as `receipts`.
    pub fn store(&self) -> &str {
        self.address.reserved_store().unwrap_or(self.address.store())
    }

    /// The key's scope.
    pub fn scope(&self) -> &str {
        self.address.scope()
    }

    /// The key.
    pub fn key(&self) -> &str {
        self.address.key()
    }

    /// The versions, none of which can be read. `None` for one of the vault's own entries.
    pub fn versions(&self) -> Option<RangeInclusive<u64>> {
        self.versions.clone()
    }

    /// Whether the key's current value is among what is lost.
    pub fn is_current(&self) -> bool {
        self.is_current
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)?;
        match self.versions.clone().map(RangeInclusive::into_inner) {
            None => return Ok(()),
            Some((first, last)) if first == last => write!(f, ": version {first}")?,
            Some((first, last)) => write!(f, ": versions {first} to {last}")?,
        }
        f.write_str(if self.is_current { ", and with that the current value" } else { "" })
    }
}
