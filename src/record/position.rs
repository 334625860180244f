//! Which of a record's ledger entries its value already contains.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Ledger entries are numbered from 1 for each record. All up to `through` are delivered, but
/// for `except`, so that one stuck entry blocks no other and the size stays small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LedgerPosition {
    through: u64,
    except: BTreeSet<u64>,
    /// Those that a restore has marked as dealt with, so that their goods never come.
    withheld: BTreeSet<u64>,
}

impl LedgerPosition {
    pub(crate) fn contains(&self, number: u64) -> bool {
        number <= self.through && !self.except.contains(&number)
    }

    pub(crate) fn highest(&self) -> u64 {
        self.through
    }

    pub(crate) fn insert(&mut self, number: u64) {
        self.except.extend(self.through + 1..number);
        self.except.remove(&number);
        self.through = self.through.max(number);
    }

    pub(crate) fn withhold(&mut self, number: u64) {
        self.insert(number);
        self.withheld.insert(number);
    }

    pub(crate) fn is_withheld(&self, number: u64) -> bool {
        self.withheld.contains(&number)
    }

    /// The entries that this has and `earlier` lacks.
    pub(crate) fn beyond(&self, earlier: &Self) -> impl Iterator<Item = u64> {
        earlier.missing(self.through).filter(|number| self.contains(*number))
    }

    pub(crate) fn remove(&mut self, number: u64) {
        self.except.extend((number <= self.through).then_some(number));
        self.withheld.remove(&number);
    }

    /// The entries that are still to be delivered, if the ledger ends at `last`.
    pub(crate) fn missing(&self, last: u64) -> impl Iterator<Item = u64> {
        self.except.iter().copied().chain(self.through + 1..=last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_exactly_what_was_inserted_in_any_order() {
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut position, mut model) = (LedgerPosition::default(), BTreeSet::new());
            for _ in 0..30 {
                let number = rng.u64(1..=20);
                position.insert(number);
                model.insert(number);
                assert!((1..=20).all(|n| position.contains(n) == model.contains(&n)));
                assert!(position.missing(20).eq((1..=20).filter(|n| !model.contains(n))));
            }
        }
    }
}
