//! Writes what a survey finds into new packs.

use super::super::archive::{HistoryWriter, Kept, Selection};
use super::super::disk::Disk;
use super::super::head::{EntryHead, Head, RecordHead};
use super::audit::Audit;
use super::packing::{Destination, OpenPack, Packing};
use super::purge::Omission;
use super::retell::{Retold, retell};
use super::survey::{Source, Trace};
use crate::error::Result;
use crate::record::{Address, Patterns, PinChange, Revision, VersionInfo};

pub(super) struct Repack<'a> {
    pub(super) source: Source<'a>,
    pub(super) disk: &'a dyn Disk,
    /// The destination's log goes on from the start of this segment.
    pub(super) through: u32,
    /// The keys to leave out, and the links. The source must have all their records.
    pub(super) purged: Option<&'a Patterns>,
}

impl Repack<'_> {
    /// Repacks every key from `from` on.
    pub(super) fn run(
        &self,
        from: &Address,
        audit: &mut Audit<'_>,
        to: &mut dyn Destination,
    ) -> Result<()> {
        let Source { manifest, segments, settings, .. } = self.source;
        let vault_bytes = manifest.sizes().with(segments.closed_sizes().total).total;
        let mut packing = Packing::new(self.disk, settings, from, self.through);
        let mut last_revision = Revision::ABSENT;
        let mut totals = self.source.survey(from, audit, &mut |trace, audit| {
            // Before a pack is chosen, since the first key of each is in the manifest.
            if self.purged.is_some_and(|purged| purged.select(&trace.address)) {
                let address = trace.address.clone();
                let head = retell(&self.source, trace, audit, &mut |_| Ok(()))?.head;
                let revision = head.as_ref().map_or(Revision::ABSENT, Head::revision);
                to.note_omission(address, Omission::Key(revision));
                return Ok(());
            }
            let pack = packing.pack_for(&trace.address, vault_bytes, to)?;
            let selection = to.selection(&trace.address)?;
            let revision = self.add(trace, &selection, to, pack, audit)?;
            last_revision = last_revision.max(revision);
            Ok(())
        })?;
        // Only a salvage without a manifest finds a revision that the totals lack.
        totals.last_revision = totals.last_revision.max(last_revision);
        packing.finish(totals, to)
    }

    /// Returns the key's revision.
    fn add(
        &self,
        trace: Trace<'_>,
        selection: &Selection,
        to: &mut dyn Destination,
        pack: &mut OpenPack<'_>,
        audit: &mut Audit<'_>,
    ) -> Result<Revision> {
        let (address, expires_at) = (trace.address.clone(), to.expires_entries_at());
        let before = trace.archived.as_ref().and_then(|archived| archived.kept.history());
        let mut writer = HistoryWriter::new(&mut pack.writer, selection, before);
        let mut had_links = false;
        let mut unlink = |info: &mut VersionInfo| {
            had_links |= self.purged.is_some_and(|purged| purged.unlink(info));
        };
        let Retold { head, entry_value: value, lost } =
            retell(&self.source, trace, audit, &mut |mut version| {
                unlink(&mut version.info);
                writer.push(version)
            })?;
        let (mut history, dropped) = writer.finish()?;
        history.iter_mut().for_each(|history| unlink(&mut history.latest));
        if had_links {
            to.note_omission(address.clone(), Omission::Links);
        }
        pack.dropped += dropped;

        let drops_losses = matches!(selection, Selection::Readable(_));
        let revision = head.as_ref().map_or(Revision::ABSENT, Head::revision);
        let kept = match head {
            Some(Head::Entry(entry))
                if expires_at.is_some_and(|now| entry.expiry.is_over_at(now)) =>
            {
                pack.dropped += 1;
                return Ok(revision);
            }
            Some(Head::Entry(EntryHead { time, expiry, .. }))
                if value.is_some() || !drops_losses =>
            {
                let value = value.map(|value| pack.writer.add_entry_value(value)).transpose()?;
                Kept::Entry { revision, time, expiry, value }
            }
            Some(Head::Record(RecordHead { time, lock, mut pins, .. }))
                if history.is_some() || lock.is_some() =>
            {
                let is_dropped =
                    |pin: &u64| drops_losses && lost.iter().any(|lost| lost.contains(pin));
                pins.clone()
                    .iter()
                    .filter(is_dropped)
                    .for_each(|pin| pins.apply(PinChange::Unpin(pin)));
                // A holder's idea of the value may be one that is lost.
                let lock = lock.filter(|_| lost.is_empty() || !drops_losses);
                let time = history.iter().fold(time, |time, history| time.max(history.latest.time));
                Kept::Record { revision, time, lock, pins, history }
            }
            _ => return Ok(revision),
        };
        pack.writer.add_key(&address, &kept);
        Ok(revision)
    }
}
