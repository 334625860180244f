//! Writes a new vault that is all archive: a backup, a salvage, or a copy from another backend.
//!
//! It is marked as incomplete, and does not open, until it is concluded.

use std::path::Path;
use std::sync::Arc;

use super::super::archive::{Manifest, Selection};
use super::super::directory;
use super::super::disk::{Disk, io_error, write_whole};
use super::super::log::{FIRST_SEGMENT, Segments};
use super::super::recovery::INCOMPLETE_FILE;
use super::audit::{AtHole, Audit};
use super::packing::Destination;
use super::repack::Repack;
use super::survey::Source;
use super::{Keeper, Pause};
use crate::backend::Findings;
use crate::error::Result;
use crate::host::{Host, Time};
use crate::record::Address;

/// Not the first, so that the copy is never taken for a whole log that needs no archive.
pub(super) const COPY_STARTS_AT: u32 = FIRST_SEGMENT + 1;

pub(super) struct NewVault {
    manifest: Manifest,
    selection: Selection,
}

impl NewVault {
    /// `pack` adds the keys. After a failure, `disk` is empty again or refuses to open.
    pub(super) fn write(
        disk: &Arc<dyn Disk>,
        selection: Selection,
        compacted: Time,
        host: &Host,
        pack: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        write_whole(&**disk, INCOMPLETE_FILE, &[])?;
        // An id of its own, so that no file of the original can ever pass as one of the copy's.
        let mut vault = Self { manifest: Manifest::empty(host.random.id(), compacted), selection };
        let write = || {
            pack(&mut vault)?;
            let id = vault.manifest.vault;
            Segments::create(disk.clone(), id, COPY_STARTS_AT, host.random.clone())?;
            vault.manifest.save(&**disk)
        };
        write().or_else(|error| conclude(&**disk, Err(error)))
    }
}

impl Destination for NewVault {
    fn manifest(&mut self) -> &mut Manifest {
        &mut self.manifest
    }

    fn selection(&mut self, _: &Address) -> Result<Selection> {
        Ok(self.selection.clone())
    }

    fn install(&mut self, manifest: Manifest, _: Option<&Address>, _: u64) -> Result<()> {
        self.manifest = manifest;
        Ok(())
    }
}

/// Makes the incomplete copy in `path` a vault if `outcome` is good, and else removes it.
pub(crate) fn conclude_copy(path: &Path, outcome: Result<()>) -> Result<()> {
    if outcome.is_err() {
        directory::remove_index(path);
    }
    conclude(&directory::files_of(path), outcome)
}

pub(in super::super) fn conclude(disk: &dyn Disk, outcome: Result<()>) -> Result<()> {
    let unmark = || {
        let removed =
            disk.sync().and_then(|()| disk.remove(INCOMPLETE_FILE)).and_then(|()| disk.sync());
        removed.map_err(|error| io_error("cannot finish the copy", &error))
    };
    if outcome.is_ok() {
        return unmark();
    }
    let is_ours = |name: &&String| directory::is_made_by_a_vault(name) && *name != INCOMPLETE_FILE;
    let remove_all =
        |names: Vec<String>| names.iter().filter(is_ours).all(|name| disk.remove(name).is_ok());
    if disk.names().is_ok_and(remove_all) {
        let _ = unmark();
    }
    outcome
}

impl Keeper {
    pub(in super::super) fn backup(
        &mut self,
        to: Arc<dyn Disk>,
        pause: Pause<'_>,
    ) -> Result<Findings> {
        self.note_time_and_tidy();
        let end = self.engine.hold_log().end();
        let archive = self.engine.versions.archive.read().clone();
        let mut audit = Audit::new(AtHole::Stop, Some(&self.engine.versions.cache), pause);
        let source = Source::of(&self.engine, &self.manifest, &archive, end);
        source.copy_to(&to, Selection::All, &self.engine.host, &mut audit)?;
        conclude(&*to, Ok(())).map(|()| audit.findings)
    }
}

impl Source<'_> {
    pub(super) fn copy_to(
        &self,
        disk: &Arc<dyn Disk>,
        selection: Selection,
        host: &Host,
        audit: &mut Audit<'_>,
    ) -> Result<()> {
        NewVault::write(disk, selection, self.manifest.compacted, host, |vault| {
            vault.manifest.ageing = self.manifest.ageing.clone();
            let repack =
                Repack { source: *self, disk: &**disk, through: COPY_STARTS_AT, purged: None };
            repack.run(&Address::lowest(), audit, vault)
        })
    }
}
