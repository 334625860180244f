//! Opening: find the files, take the best saved index, and replay the log from there.

use std::sync::Arc;

use super::archive::{Archive, Manifest, Manifests, Packs, is_archive_file};
use super::disk::{Disk, RESERVE_FILE, Space, UNFINISHED, io_error};
use super::format::decode;
use super::index::{ColdHome, Durable, Index, IndexSite, SavedUse, is_index_file};
use super::log::{self, Appender, FIRST_SEGMENT, Flaws, Position, Scanned, Segments, is_log_file};
use super::logged::Logged;
use super::{Settings, corrupt};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::record::Address;

/// A backup or a salvage has this file until it is whole.
pub(super) const INCOMPLETE_FILE: &str = "incomplete-copy";

/// Where a vault is stored.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) disk: Arc<dyn Disk>,
    pub(super) cold: Arc<dyn ColdHome>,
}

pub(super) fn is_vault_file(name: &str) -> bool {
    is_log_file(name) || is_archive_file(name) || name == INCOMPLETE_FILE
}

/// A vault's files as they were found.
pub(super) struct Found {
    pub(super) manifest: Manifest,
    /// Whether both copies of the manifest say just that.
    pub(super) is_saved: bool,
    pub(super) archive: Archive,
    pub(super) segments: Segments,
    pub(super) flaws: Flaws,
}

pub(super) struct Recovered {
    pub(super) manifest: Manifest,
    pub(super) is_saved: bool,
    pub(super) archive: Archive,
    pub(super) segments: Arc<Segments>,
    pub(super) space: Arc<Space>,
    pub(super) appender: Appender,
    pub(super) index: Index,
}

impl Site {
    pub(super) fn for_index(&self, settings: Settings, host: &Host) -> IndexSite {
        let Self { disk, cold } = self.clone();
        IndexSite {
            disk,
            cold,
            checkpoint_bytes: settings.checkpoint_bytes,
            clock: host.clock.clone(),
        }
    }

    /// It changes nothing, and goes on past damage.
    pub(super) fn find(&self, settings: Settings, host: &Host) -> Result<Found> {
        let names = self.disk.names()?;
        if !settings.opens_incomplete_copy && names.iter().any(|name| name == INCOMPLETE_FILE) {
            let message = "it is a backup, a salvage or a copy that was not finished; delete it, and make it again";
            return Err(Error::new(ErrorKind::Incompatible, message));
        }
        let find_log =
            |vault, first| Segments::find(self.disk.clone(), vault, first, host.random.clone());
        let Manifests { newest, both_agree, .. } = Manifests::read(&*self.disk)?;

        let mut manifest = match newest {
            Some(manifest) => manifest,
            None => Manifest::empty(find_log(None, FIRST_SEGMENT)?.0.vault(), host.clock.now()),
        };
        let packs = Arc::new(Packs::new(self.disk.clone(), manifest.vault));
        let find_files = |manifest: &Manifest| {
            let (segments, mut flaws) = find_log(Some(manifest.vault), manifest.first_segment())?;
            // With either file of a pack, its damage can be tied to keys.
            flaws.damage.extend(manifest.packs_down_to(0, &names));
            Ok::<_, Error>((segments, flaws))
        };
        let (mut segments, mut flaws) = find_files(&manifest)?;
        // Later packs are only leftovers while all that they would replace is still there.
        if !flaws.damage.is_empty() && !manifest.later_packs(&names).is_empty() {
            manifest.catch_up_with(&packs, &names)?;
            (segments, flaws) = find_files(&manifest)?;
            flaws
                .damage
                .push(corrupt("both copies of the manifest are damaged, missing or out of date"));
        }
        let archive = Archive::new(&manifest, packs);
        Ok(Found { manifest, is_saved: both_agree, archive, segments, flaws })
    }

    pub(super) fn recover(&self, settings: Settings, host: &Host) -> Result<Recovered> {
        // What an earlier process left unsynced must not be built on and then vanish.
        self.disk.sync().map_err(|error| io_error("cannot sync the directory", &error))?;
        let names = self.disk.names()?;
        for leftover in names.iter().filter(|name| name.starts_with(UNFINISHED)) {
            // It only wastes space if this fails.
            let _ = self.disk.remove(leftover);
        }
        // Any of these shows that there was a log, and an empty one must not take its place.
        if !names
            .iter()
            .any(|name| is_vault_file(name) || is_index_file(name) || name == RESERVE_FILE)
        {
            Segments::create(
                self.disk.clone(),
                host.random.id(),
                FIRST_SEGMENT,
                host.random.clone(),
            )?;
        }
        let Found { manifest, is_saved, archive, segments, mut flaws } =
            self.find(settings, host)?;
        flaws.damage.pop().map_or(Ok(()), Err)?;

        let (segments, space) =
            (Arc::new(segments), Arc::new(Space::new(self.disk.clone(), settings)));
        space.note_packs(manifest.sizes());
        let site = self.for_index(settings, host);
        let (index, adopted) =
            match Index::saved(site.clone(), &segments, manifest.first_segment(), SavedUse::GoOn) {
                Some(index) => (index, None),
                None => {
                    let index = Index::empty(site, &manifest);
                    archive
                        .keys(&Address::lowest())
                        .try_for_each(|key| key.map(|key| index.adopt(&key)))?;
                    (index, Some(&archive))
                }
            };
        let catch_up = || {
            let replay = |from, to| replay(&segments, from, to, &index, adopted);
            let from = index.position();
            let (replayed, end) = log::settle_tail(&segments, from, |to| replay(from, to), &space)?;
            replay(replayed, end)?;
            Appender::new(segments.clone(), space.clone(), end)
        };
        let appender = catch_up().inspect_err(|_| index.abandon())?;
        // A vault on a full disk can still be read and compacted.
        let _ = space.keep_reserve(appender.sizes());
        Ok(Recovered { manifest, is_saved, archive, segments, space, appender, index })
    }
}

/// `adopted` is the archive from which `index` started, if it did.
fn replay(
    segments: &Segments,
    from: Position,
    to: Position,
    index: &Index,
    adopted: Option<&Archive>,
) -> Result<()> {
    log::scan(segments, from, to, &mut |scanned| {
        let (logged, location): (Logged, _) = match scanned {
            Scanned::Record(meta, location) => (decode(meta)?, location),
            Scanned::Scratch(_) => return Ok(()),
            Scanned::Hole(error, _) => return Err(error),
        };
        if adopted.is_some_and(|archive| archive.covers(&logged.address, location)) {
            index.pass_over(&logged);
        } else {
            let old = index.get(&logged.address)?;
            index.publish([Durable { logged, old, location }], to);
        }
        Ok(())
    })?;
    index.publish([], to);
    Ok(())
}
