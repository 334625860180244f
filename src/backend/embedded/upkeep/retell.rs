//! Reads all that is stored of one key, oldest first, and works out what of it is lost.

use std::ops::RangeInclusive;

use bytes::Bytes;

use super::super::archive::{Archived, Kept, Pack};
use super::super::head::Head;
use super::super::log::Location;
use super::super::logged::{self, Change};
use super::super::{corrupt, tolerate_damage};
use super::audit::Audit;
use super::survey::{Source, Trace};
use crate::backend::Loss;
use crate::backend::history::{Body, Mark, Stored};
use crate::delta::fits;
use crate::error::{Error, Result};
use crate::record::{Address, Reserved};

const VERSIONS_BETWEEN_PAUSES: u64 = 256;

/// The state in which a key ends up.
#[derive(Default)]
pub(super) struct Retold {
    pub(super) head: Option<Head>,
    /// The value of a plain entry, unless it is lost.
    pub(super) entry_value: Option<Bytes>,
    pub(super) lost: Vec<RangeInclusive<u64>>,
}

struct Retelling<'a, 'p> {
    source: &'a Source<'a>,
    address: &'a Address,
    audit: &'a mut Audit<'p>,
    listener: &'a mut dyn FnMut(Stored) -> Result<()>,
    told: Retold,
    /// The highest version that has been told or found lost.
    last: Mark,
    last_is_lost: bool,
    /// The size of that version, if a delta can rest on it.
    base_len: Option<usize>,
    readable: u64,
}

/// Gives `listener` each version. Those that cannot be rebuilt come as `Lost`.
pub(super) fn retell(
    source: &Source<'_>,
    trace: Trace<'_>,
    audit: &mut Audit<'_>,
    listener: &mut dyn FnMut(Stored) -> Result<()>,
) -> Result<Retold> {
    let Trace { address, archived, logged, witnessed } = trace;
    let mut telling = Retelling {
        source,
        address: &address,
        audit,
        listener,
        told: Retold::default(),
        last: Mark::default(),
        last_is_lost: false,
        base_len: None,
        readable: 0,
    };
    archived.map_or(Ok(()), |archived| telling.archived(archived))?;
    let seen = logged.partition_point(|location| source.witness_has_seen_record(*location));
    logged[..seen].iter().try_for_each(|location| telling.logged(*location))?;
    if source.witness.is_some() {
        telling.compare_with(witnessed)?;
    }
    logged[seen..].iter().try_for_each(|location| telling.logged(*location))?;
    Ok(telling.finish())
}

impl Source<'_> {
    fn witness_has_seen_record(&self, location: Location) -> bool {
        self.witness.is_some_and(|witness| witness.position > location.start)
    }
}

impl Retelling<'_, '_> {
    fn archived(&mut self, Archived { kept, pack, .. }: Archived<'_>) -> Result<()> {
        self.told.head = Some(kept.head());
        for run in kept.history().iter().flat_map(|history| &history.runs) {
            self.base_len = None;
            match tolerate_damage(pack.versions(run))? {
                Ok((versions, damage)) => {
                    damage.into_iter().for_each(|error| self.audit.damage(error));
                    versions.into_iter().try_for_each(|version| self.tell(version))?;
                }
                Err(error) => {
                    self.audit.distrust(self.address);
                    self.damaged_block(pack, error)?;
                    self.tell(Stored::lost(run.first, run.last))?;
                }
            }
        }
        if let Kept::Entry { value: Some(value), .. } = kept {
            match tolerate_damage(pack.entry_value(value))? {
                Ok(value) => self.told.entry_value = Some(value),
                Err(error) => self.damaged_block(pack, error)?,
            }
        }
        Ok(())
    }

    fn damaged_block(&mut self, pack: Pack<'_>, error: Error) -> Result<()> {
        if pack.is_incomplete() {
            return self.audit.hole(error, true);
        }
        self.audit.damage(error);
        Ok(())
    }

    fn logged(&mut self, location: Location) -> Result<()> {
        let segments = self.source.segments;
        let (logged, bytes) = match tolerate_damage(logged::read(segments, self.address, location))?
        {
            Ok((logged, bytes)) => (logged, Some(bytes)),
            Err(error) => {
                self.audit.damage(error);
                (logged::read_meta(segments, self.address, location)?, None)
            }
        };
        if let Some(version) = logged.version() {
            let info = version.info.clone();
            if info.number.checked_sub(1) != Some(self.last.number) {
                let gap =
                    format_args!("version {} follows version {}", info.number, self.last.number);
                if !self.audit.has_holes || info.number <= self.last.number {
                    self.audit.hole(corrupt(gap).about(self.address), true)?;
                }
                self.lose_up_to(info.number.saturating_sub(1))?;
            }
            let bytes = bytes.or_else(|| info.size.is_none().then(Bytes::new));
            let body = bytes.map_or(Body::Lost, |bytes| Body::unpack(version.form, bytes, &info));
            self.tell(Stored::new(info, body))?;
        } else if matches!(logged.change, Change::PutEntry { .. }) {
            self.told.entry_value = bytes;
        }
        self.told.head = Head::after(self.told.head.take(), logged, location);
        Ok(())
    }

    fn tell(&mut self, mut version: Stored) -> Result<()> {
        let number = version.info.number;
        if number <= self.last.number {
            return Ok(());
        }
        if let Body::Delta { splices, len } = &version.body
            && !self.base_len.is_some_and(|base_len| fits(splices, base_len, *len))
        {
            version.body = Body::Lost;
        }
        let is_lost = matches!(version.body, Body::Lost);
        if is_lost {
            self.audit.distrust(self.address);
            let earlier = self.told.lost.pop_if(|_| self.last_is_lost);
            self.told
                .lost
                .push(earlier.map_or(number, |lost| *lost.start())..=version.last().number);
        }
        (self.last, self.last_is_lost) = (version.last(), is_lost);
        self.base_len = version.info.size.filter(|_| !is_lost).map(|size| size as usize);
        self.readable += u64::from(!is_lost);
        if number.is_multiple_of(VERSIONS_BETWEEN_PAUSES) {
            (self.audit.pause)()?;
        }
        (self.listener)(version)
    }

    /// Tells of the versions up to `number` that have left no trace.
    fn lose_up_to(&mut self, number: u64) -> Result<()> {
        let first =
            Mark { number: self.last.number.saturating_add(1), time: self.last.time.next() };
        if first.number > number {
            return Ok(());
        }
        self.tell(Stored::lost(first, Mark { number, ..first }))
    }

    /// Checks the index against what has been read. Past a hole, it is the index that knows better.
    fn compare_with(&mut self, witnessed: Option<Head>) -> Result<()> {
        let in_log = |head: &Head| {
            head.location().filter(|at| !self.source.archive.covers(self.address, *at))
        };
        let agrees = match (&self.told.head, &witnessed) {
            (Some(read), Some(indexed)) => {
                read.agrees_with(indexed) && in_log(read) == in_log(indexed)
            }
            // Compaction drops an expired entry before the index does.
            (None, Some(indexed @ Head::Entry(entry))) if !self.audit.has_holes => {
                entry.expiry.time().is_some() && in_log(indexed).is_none()
            }
            (read, indexed) => read.is_none() && indexed.is_none(),
        };
        if agrees {
            return Ok(());
        }
        if !self.audit.has_holes {
            let message = "the index disagrees with the log; delete `index.seal` and `checkpoint` \
                           while the vault is closed, and it is rebuilt";
            self.audit.damage(corrupt(message).about(self.address));
            return Ok(());
        }
        self.lose_up_to(
            witnessed.as_ref().and_then(Head::latest).map_or(0, |latest| latest.info.number),
        )?;
        (self.told.head, self.told.entry_value) = (witnessed, None);
        Ok(())
    }

    fn finish(self) -> Retold {
        let Self { address, audit, told, last, readable, .. } = self;
        let findings = &mut audit.findings;
        findings.keys += u64::from(readable > 0);
        findings.versions += readable;
        let loss = |versions, is_current| Loss { address: address.clone(), versions, is_current };
        findings.losses.extend(
            told.lost.iter().map(|lost| loss(Some(lost.clone()), *lost.end() == last.number)),
        );
        // A lease is void at the next open anyway.
        if matches!(told.head, Some(Head::Entry(_)))
            && told.entry_value.is_none()
            && !address.is_in(Reserved::Leases)
        {
            findings.losses.push(loss(None, true));
        }
        told
    }
}
