//! Rebuilds every value of a dump, counts what is there and what is lost, and sums it all up.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::{FixedState, FoldHasher};
use serde::Serialize;

use super::Item;
use crate::backend::history::{Body, Rebuilder, Stored};
use crate::backend::{Findings, Loss};
use crate::record::Address;

pub(in super::super) struct Census {
    pub(in super::super) findings: Findings,
    /// Over what the vault means, however it is stored.
    digest: FoldHasher<'static>,
    address: Address,
    values: Rebuilder,
    readable: u64,
    last_is_lost: bool,
}

impl Census {
    pub(in super::super) fn new() -> Self {
        static SEED: FixedState = FixedState::with_seed(0);
        Self {
            findings: Findings::default(),
            digest: SEED.build_hasher(),
            address: Address::lowest(),
            values: Rebuilder::default(),
            readable: 0,
            last_is_lost: false,
        }
    }

    pub(in super::super) fn digest(&self) -> u64 {
        self.digest.finish()
    }

    /// Returns `item`, as `Lost` if it is a version that cannot be rebuilt.
    pub(in super::super) fn see(&mut self, mut item: Item) -> Item {
        match &mut item {
            Item::Clock(_) => return item,
            Item::Damage(error) => {
                self.findings.damage.push(error.clone());
                self.findings.has_unknown_losses = true;
            }
            Item::Version(version) => {
                self.see_version(version);
                return item;
            }
            Item::Record { address, .. } => {
                (self.address, self.values) = (address.clone(), Rebuilder::default());
                (self.readable, self.last_is_lost) = (0, false);
            }
            Item::RecordEnd { .. } => {
                self.findings.keys += u64::from(self.readable > 0);
                self.findings.versions += self.readable;
                if let Some(loss) = self.findings.losses.last_mut().filter(|_| self.last_is_lost) {
                    loss.is_current = true;
                }
            }
            Item::Entry { address, value, .. } => {
                let loss = || Loss { address: address.clone(), versions: None, is_current: true };
                self.findings.losses.extend(value.is_none().then(loss));
            }
        }
        self.sum_up(&item);
        item
    }

    fn see_version(&mut self, version: &mut Stored) {
        self.sum_up(&(&version.info, version.until));
        self.values.advance(version.body.clone());
        let value = self.values.value();
        let is_lost = value.is_none() && !matches!(version.body, Body::Tombstone);
        self.digest.write(&value.unwrap_or_default());
        if is_lost {
            version.body = Body::Lost;
            let earlier = self.findings.losses.pop_if(|_| self.last_is_lost);
            let first = earlier.and_then(|loss| loss.versions).map(|lost| *lost.start());
            self.findings.losses.push(Loss {
                address: self.address.clone(),
                versions: Some(first.unwrap_or(version.info.number)..=version.last().number),
                is_current: false,
            });
        }
        self.readable += u64::from(!is_lost);
        self.last_is_lost = is_lost;
    }

    fn sum_up(&mut self, part: &impl Serialize) {
        self.digest.write(&crate::backend::codec::to_bytes(part));
    }
}
