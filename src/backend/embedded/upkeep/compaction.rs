//! Moves the old part of the log into the archive, and drops what retention does not keep.
//!
//! It reads only files that no longer change, so commits go on beside it. It replaces one pack at a
//! time, so it needs little room, and a crash loses only the pack that was under way.

use std::collections::BTreeMap;

use super::super::Engine;
use super::super::archive::{Archive, Archived, Manifest, Selection};
use super::super::head::Head;
use super::super::log::Position;
use super::super::tolerate_damage;
use super::audit::{AtHole, Audit};
use super::packing::Destination;
use super::purge::Omission;
use super::repack::Repack;
use super::survey::Source;
use super::{Keeper, Pause};
use crate::backend::Compacted;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, At, Patterns, PinChange, Pins, Retention};

/// A pass takes at most this share of the free space in log, since saves need room meanwhile.
const SHARE_OF_ROOM: u64 = 4;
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
    /// Compacts all that has been committed.
    pub(in super::super) fn compact(&mut self, pause: Pause<'_>) -> Result<Compacted> {
        self.compact_without(None, pause)
    }

    pub(super) fn compact_without(
        &mut self,
        purged: Option<&Patterns>,
        pause: Pause<'_>,
    ) -> Result<Compacted> {
        let engine = self.engine.clone();
        let size = || engine.space.vault_bytes(engine.appender.lock().sizes());
        let (bytes_before, mut versions_dropped) = (size(), 0);
        let newest = {
            let mut log = engine.hold_log();
            engine.space.even_if_full(|| log.roll())?;
            engine.doubt.clear();
            log.end().segment
        };
        // From here on, the index has every pin but these.
        engine.late_pins.lock().retain(|(address, _)| engine.gate.is_claimed(address));
        let mut audit = Audit::new(AtHole::Stop, Some(&engine.versions.cache), pause);
        loop {
            self.note_time_and_tidy();
            let through = self.what_fits(newest);
            // A key cannot go while the log still has versions that rest on it.
            match self.pass(through, purged.filter(|_| through == newest), &mut audit) {
                Ok(dropped) if through == newest => {
                    versions_dropped += dropped;
                    break;
                }
                Ok(dropped) => versions_dropped += dropped,
                // What can go may sort after the keys that grow. Without the log, none grows.
                Err(error) if error.kind() == ErrorKind::DiskFull => {
                    match self.pass(self.manifest.first_segment(), None, &mut audit)? {
                        0 => return Err(error),
                        dropped => versions_dropped += dropped,
                    }
                }
                Err(error) => return Err(error),
            }
        }
        self.sweep_index(audit.pause)?;

        audit
            .findings
            .losses
            .retain(|loss| purged.is_none_or(|purged| !purged.select(&loss.address)));
        if let Some(loss) = audit.findings.losses.first() {
            tracing::error!(%loss, "compaction met damaged data; `verify` lists all of it");
        }
        Ok(Compacted {
            bytes_before,
            bytes_after: size(),
            versions_dropped,
            met_losses: !audit.findings.losses.is_empty(),
        })
    }

    /// The segment up to which there is room to compact in one pass. That is one segment at least.
    fn what_fits(&self, newest: u32) -> u32 {
        let first = self.manifest.first_segment();
        let mut room = Some(self.engine.space.available() / SHARE_OF_ROOM);
        let too_much = self.engine.segments.ends(first..newest).into_iter().find(|(_, end)| {
            room = room.and_then(|room| room.checked_sub(end.unwrap_or(0).into()));
            room.is_none()
        });
        too_much.map_or(newest, |(number, _)| number.max(first + 1))
    }

    /// Returns how many versions it dropped.
    fn pass(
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
