//! Why a version was made.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

/// One reason for a version.
// The numbers are bit positions in the file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// A set, update, increment or transform.
    Write = 0,
    /// A live player's periodic save.
    Autosave = 1,
    /// A live player's explicit save.
    Save = 2,
    /// A live player's final save.
    Leave = 3,
    /// A purchase, a gift or a refund was delivered.
    Purchase = 4,
    /// The key was removed.
    Remove = 5,
    /// An earlier value was brought back.
    Restore = 6,
    /// An operator did it; the version names who and why.
    Admin = 7,
    /// The value came from a file.
    Import = 8,
    /// A trade, or a transaction that sent a gift. Its other sides are [linked](crate::KeyInfo::linked).
    Trade = 9,
    /// The first save after a migration.
    Migration = 10,
}

const NAMES: [(Cause, &str); 11] = [
    (Cause::Write, "write"),
    (Cause::Autosave, "autosave"),
    (Cause::Save, "save"),
    (Cause::Leave, "leave"),
    (Cause::Purchase, "purchase"),
    (Cause::Remove, "remove"),
    (Cause::Restore, "restore"),
    (Cause::Admin, "admin"),
    (Cause::Import, "import"),
    (Cause::Trade, "trade"),
    (Cause::Migration, "migration"),
];

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}

/// A set of [`Cause`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Causes(u32);

impl Causes {
    /// Whether `cause` is among them.
    pub fn contains(self, cause: Cause) -> bool {
        self.0 & Self::from(cause).0 != 0
    }

    pub(crate) fn without(self, cause: Cause) -> Self {
        Self(self.0 & !Self::from(cause).0)
    }

    /// Each of them.
    pub fn iter(self) -> impl Iterator<Item = Cause> {
        NAMES.into_iter().map(|(cause, _)| cause).filter(move |cause| self.contains(*cause))
    }
}

impl From<Cause> for Causes {
    fn from(cause: Cause) -> Self {
        Self(1 << cause as u32)
    }
}

impl<T: Into<Causes>> BitOr<T> for Causes {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Causes>> BitOrAssign<T> for Causes {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl fmt::Debug for Causes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
