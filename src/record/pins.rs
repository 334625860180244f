//! The versions of a key that retention leaves alone.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Every commit to a key copies its pins.
pub(crate) const MAX_PINS: usize = 1000;

/// Version numbers, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pins(Vec<u64>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum PinChange {
    Pin(u64),
    Unpin(u64),
}

impl PinChange {
    pub(crate) fn version(self) -> u64 {
        let (Self::Pin(version) | Self::Unpin(version)) = self;
        version
    }
}

impl Pins {
    pub(crate) fn contains(&self, version: u64) -> bool {
        self.0.binary_search(&version).is_ok()
    }

    pub(crate) fn has_any_of(&self, versions: RangeInclusive<u64>) -> bool {
        let next = self.0.get(self.0.partition_point(|pin| pin < versions.start()));
        next.is_some_and(|pin| versions.contains(pin))
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = u64> {
        self.0.iter().copied()
    }

    pub(crate) fn apply(&mut self, change: PinChange) {
        match (change, self.0.binary_search(&change.version())) {
            (PinChange::Pin(version), Err(place)) => self.0.insert(place, version),
            (PinChange::Unpin(_), Ok(place)) => drop(self.0.remove(place)),
            _ => {}
        }
    }
}
