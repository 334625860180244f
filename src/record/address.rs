//! Where a record or a plain entry lives.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::short_text::ShortText;

/// The scope of a store for which none was chosen.
pub const GLOBAL_SCOPE: &str = "global";
const ERASED: &str = "\u{1}erased";

/// `store NUL scope NUL key`, with the global scope left empty. As one string, addresses sort
/// by store, then scope, then key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Address(ShortText);

/// The stores that hold the library's own plain entries. Their names start with a control
/// character, which a user's store name cannot have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reserved {
    Leases,
    Receipts,
    Ledger,
    LedgerEnds,
    LedgerDates,
    Mail,
    PrivatePaths,
    Retention,
    Ordered,
    Rankings,
    Temporary,
    Templates,
    Erasures,
    Barriers,
    Batches,
}

impl Reserved {
    fn name(self) -> &'static str {
        match self {
            Self::Leases => "\u{1}leases",
            Self::Receipts => "\u{1}receipts",
            Self::Ledger => "\u{1}ledger",
            Self::LedgerEnds => "\u{1}ledger-ends",
            Self::LedgerDates => "\u{1}ledger-dates",
            Self::Mail => "\u{1}mail",
            Self::PrivatePaths => "\u{1}private-paths",
            Self::Retention => "\u{1}retention",
            Self::Ordered => "\u{1}ordered",
            Self::Rankings => "\u{1}rankings",
            Self::Temporary => "\u{1}temporary",
            Self::Templates => "\u{1}templates",
            Self::Erasures => "\u{1}erasures",
            Self::Barriers => "\u{1}barriers",
            Self::Batches => "\u{1}batches",
        }
    }

    pub(crate) fn address(self, key: &str) -> Address {
        Address::new(self.name(), GLOBAL_SCOPE, key)
    }

    /// What all its addresses start with, whatever their scope.
    pub(crate) fn prefix(self) -> Address {
        Address::store_prefix(self.name())
    }
}

impl Address {
    pub(crate) fn new(store: &str, scope: &str, key: &str) -> Self {
        let scope = if scope == GLOBAL_SCOPE { "" } else { scope };
        Self(ShortText::concat(&[store, "\0", scope, "\0", key]))
    }

    /// What every address in `store` starts with, whatever its scope.
    pub(crate) fn store_prefix(store: &str) -> Self {
        Self(ShortText::concat(&[store, "\0"]))
    }

    /// Sorts before every other address.
    pub(crate) fn lowest() -> Self {
        Self::from_text("")
    }

    /// Sorts after the reserved stores, and before every other.
    pub(crate) fn after_reserved() -> Self {
        Self::from_text("\u{2}")
    }

    /// Takes the place of a purged key in other keys' links. No store has this name.
    pub(crate) fn erased() -> Self {
        Self::from_text(ERASED)
    }

    pub(crate) fn is_erased(&self) -> bool {
        self.as_str() == ERASED
    }

    pub(crate) fn from_text(text: &str) -> Self {
        Self(ShortText::concat(&[text]))
    }

    pub(crate) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub(crate) fn store(&self) -> &str {
        self.part(0)
    }

    pub(crate) fn scope(&self) -> &str {
        Some(self.part(1)).filter(|scope| !scope.is_empty()).unwrap_or(GLOBAL_SCOPE)
    }

    pub(crate) fn key(&self) -> &str {
        self.part(2)
    }

    /// The name of its store for people, if that is a reserved one.
    pub(crate) fn reserved_store(&self) -> Option<&str> {
        self.store().strip_prefix('\u{1}')
    }

    pub(crate) fn is_in(&self, store: Reserved) -> bool {
        self.as_str().strip_prefix(store.name()).is_some_and(|rest| rest.starts_with('\0'))
    }

    fn part(&self, index: usize) -> &str {
        self.as_str().splitn(3, '\0').nth(index).unwrap_or_default()
    }
}

impl Borrow<str> for Address {
    fn borrow(&self) -> &str {
        self.0.as_str()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Quoted and escaped, because keys are players' text.
        match self.reserved_store() {
            Some(_) if self.is_erased() => return f.write_str("erased key"),
            // Their keys are addresses themselves.
            Some(kind) if self.is_in(Reserved::Ordered) || self.is_in(Reserved::Temporary) => {
                return write!(f, "{kind} {}", Self::from_text(self.key()));
            }
            Some(reserved) => return write!(f, "{reserved} entry {:?}", self.key()),
            None => write!(f, "store {:?}, ", self.store())?,
        }
        if self.scope() != GLOBAL_SCOPE {
            write!(f, "scope {:?}, ", self.scope())?;
        }
        write!(f, "key {:?}", self.key())
    }
}
