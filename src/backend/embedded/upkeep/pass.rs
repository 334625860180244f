//! One pass of a compaction: applies each store's policy, and installs pack after pack.
//!
//! A pack that a pin or a new policy has overtaken is written again.

use std::collections::BTreeMap;

use super::super::archive::{Archive, Archived, Manifest, Selection};
use super::super::head::Head;
use super::super::log::Position;
use super::super::{Engine, tolerate_damage};
use super::Keeper;
use super::audit::Audit;
use super::packing::Destination;
use super::purge::Omission;
use super::repack::Repack;
use super::survey::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, At, Patterns, PinChange, Pins, Retention};

/// How often in a row a pass starts again because a pin or a policy came in between.
const RESTARTS: usize = 16;

/// One rewrite of every key.
struct Pass<'a> {
    keeper: &'a mut Keeper,
    /// The first key that is not in an installed pack.
    from: Address,
    takes_in_log: bool,
    /// The policies that the open pack was made with.
    policies: BTreeMap<String, Retention>,
    dropped: u64,
    purged: Option<&'a Patterns>,
    /// What `purged` has kept out of the open pack.
    omissions: Vec<(Address, Omission)>,
}

impl Keeper {
    /// Returns how many versions it dropped.
    pub(super) fn pass(
        &mut self,
        through: u32,
        purged: Option<&Patterns>,
        audit: &mut Audit<'_>,
    ) -> Result<u64> {
        let engine = self.engine.clone();
        let takes_in_log = through > self.manifest.first_segment();
        let mut pass = Pass {
            keeper: self,
            takes_in_log,
            from: Address::lowest(),
            policies: BTreeMap::new(),
            dropped: 0,
            purged,
            omissions: Vec::new(),
        };
        let (mut loan, mut restarts) = (None, 0);
        loop {
            let (started_from, manifest) = (pass.from.clone(), pass.keeper.manifest.clone());
            let archive = engine.versions.archive.read().clone();
            let source = Source::of(&engine, &manifest, &archive, Position::start_of(through));
            let repack = Repack { source, disk: &*engine.disk, through, purged };
            let Err(error) = repack.run(&started_from, audit, &mut pass) else {
                return Ok(pass.dropped);
            };

            pass.keeper.tidy_after_failure();
            pass.policies.clear();
            pass.omissions.clear();
            restarts = if pass.from == started_from { restarts + 1 } else { 0 };
            match error.kind() {
                // The last pack is in place, and only the manifest is left to save.
                _ if pass.keeper.manifest.first_segment() > manifest.first_segment() => {
                    return Err(error);
                }
                ErrorKind::DiskFull if loan.is_none() => loan = Some(engine.space.lend()),
                ErrorKind::Busy if restarts < RESTARTS => {}
                _ => return Err(error),
            }
        }
    }
}

impl Engine {
    fn policy(&self, store: &str) -> Result<Retention> {
        let entry = self.read_entry(&Retention::address(store));
        let policy =
            entry.and_then(|entry| Retention::decode(entry.as_ref().map(|entry| &entry.value[..])));
        // The policy that is lost may have kept more than the default.
        Ok(tolerate_damage(policy)?.unwrap_or_else(|_| Retention::everything()))
    }

    fn pins(&self, address: &Address) -> Result<Pins> {
        let mut pins = match self.index.get(address)? {
            Some(Head::Record(record)) => record.pins,
            _ => Pins::default(),
        };
        let late = self.late_pins.lock();
        late.range((address.clone(), 0)..=(address.clone(), u64::MAX))
            .for_each(|(_, version)| pins.apply(PinChange::Pin(*version)));
        Ok(pins)
    }
}

fn overtaken(by: &str) -> Error {
    Error::new(ErrorKind::Busy, format_args!("compaction was overtaken by {by} again and again"))
}

impl Pass<'_> {
    /// Refuses a pack that would eat so far into the reserve that the archive could not be
    /// rewritten any more, when retention drops enough of it to make room.
    fn check_room_stays(&self, new: &Manifest) -> Result<()> {
        let Keeper { engine, manifest: old, .. } = &*self.keeper;
        if !(self.takes_in_log && engine.space.is_lent()) {
            return Ok(());
        }
        let segments = engine.segments.ends(old.first_segment()..new.first_segment());
        let log_freed: u64 = segments.iter().filter_map(|(_, end)| end.map(u64::from)).sum();
        let freed = log_freed + old.bytes_not_in(new);
        let needed = engine.space.room_for_a_rewrite(engine.segments.closed_sizes());
        if new.bytes_not_in(old) > freed && engine.space.available().saturating_add(freed) < needed
        {
            let message = "the disk is full, and retention drops too little to make room";
            return Err(Error::new(ErrorKind::DiskFull, message));
        }
        Ok(())
    }
}

impl Destination for Pass<'_> {
    fn manifest(&mut self) -> &mut Manifest {
        &mut self.keeper.manifest
    }

    fn selection(&mut self, address: &Address) -> Result<Selection> {
        if address.reserved_store().is_some() {
            return Ok(Selection::All);
        }
        let Keeper { engine, manifest, .. } = &*self.keeper;
        let policy = match self.policies.get(address.store()) {
            Some(policy) => policy,
            None => self
                .policies
                .entry(address.store().into())
                .or_insert(engine.policy(address.store())?),
        };
        Ok(Selection::Retained {
            policy: policy.clone(),
            ageing: manifest.ageing.clone(),
            pins: engine.pins(address)?,
        })
    }

    fn expires_entries_at(&self) -> Option<Time> {
        Some(self.keeper.manifest.ageing.now())
    }

    fn note_omission(&mut self, address: Address, omission: Omission) {
        self.omissions.push((address, omission));
    }

    fn install(
        &mut self,
        mut manifest: Manifest,
        until: Option<&Address>,
        dropped: u64,
    ) -> Result<()> {
        let engine = self.keeper.engine.clone();
        self.check_room_stays(&manifest)?;
        if until.is_none() {
            manifest.compacted = manifest.ageing.now();
        }
        {
            // No change of policy can be acknowledged between this check and the swap.
            let _log = engine.hold_log();
            for (store, used) in std::mem::take(&mut self.policies) {
                if engine.policy(&store)? != used {
                    return Err(overtaken("a change of retention"));
                }
            }
            let is_in_pack = |address: &Address| {
                *address >= self.from && until.is_none_or(|until| address < until)
            };
            let omissions = std::mem::take(&mut self.omissions);
            self.keeper.install(manifest, |archive| {
                let late = engine.late_pins.lock();
                let mut affected = late.iter().filter(|(address, _)| is_in_pack(address));
                affected
                    .try_for_each(|(address, version)| check_is_kept(archive, address, *version))?;
                self.purged
                    .map_or(Ok(()), |purged| engine.omit_from_index(&omissions, purged, archive))
            })?;
        }
        self.dropped += dropped;
        if let Some(until) = until {
            self.from = until.clone();
        }
        self.keeper.tidy()
    }
}

fn check_is_kept(archive: &Archive, address: &Address, version: u64) -> Result<()> {
    match archive.find(address)?.and_then(Archived::into_history) {
        Some(history) if version <= history.latest_number() => {
            match history.find(At::Version(version)) {
                Ok(Some(_)) => Ok(()),
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => Err(overtaken("a pin")),
            }
        }
        _ => Ok(()),
    }
}
