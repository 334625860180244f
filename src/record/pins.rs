//! The versions of a key that retention leaves alone.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::VersionInfo;
use crate::error::{Error, ErrorKind, Result};

/// Every commit to a key copies its pins.
const MAX_PINS: usize = 1000;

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

    /// Fails if the version does not exist, or if there is no room for another pin.
    pub(crate) fn are_changed_by(
        &self,
        change: PinChange,
        exists: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let version = change.version();
        match change {
            _ if self.contains(version) => Ok(change == PinChange::Unpin(version)),
            _ if !exists()? => {
                Err(Error::new(ErrorKind::NotFound, format_args!("there is no version {version}")))
            }
            PinChange::Pin(_) if self.0.len() >= MAX_PINS => Err(Error::invalid(format_args!(
                "a key can have at most {MAX_PINS} pinned versions"
            ))),
            _ => Ok(change == PinChange::Pin(version)),
        }
    }

    /// `info`, saying whether it is among these.
    pub(crate) fn mark(&self, info: VersionInfo) -> VersionInfo {
        VersionInfo { is_pinned: self.contains(info.number), ..info }
    }

    pub(crate) fn apply(&mut self, change: PinChange) {
        match (change, self.0.binary_search(&change.version())) {
            (PinChange::Pin(version), Err(place)) => self.0.insert(place, version),
            (PinChange::Unpin(_), Ok(place)) => drop(self.0.remove(place)),
            _ => {}
        }
    }
}
