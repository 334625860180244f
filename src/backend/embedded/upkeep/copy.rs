//! Writes a new vault that is all archive: a backup, or a salvage.

use std::sync::Arc;

use super::super::archive::{Manifest, Selection};
use super::super::disk::{Disk, io_error, write_whole};
use super::super::log::{FIRST_SEGMENT, Segments};
use super::super::recovery::{INCOMPLETE_FILE, is_vault_file};
use super::audit::{AtHole, Audit};
use super::repack::{Destination, Repack};
use super::survey::Source;
use super::{Keeper, Pause};
use crate::backend::Findings;
use crate::error::Result;
use crate::host::Host;
use crate::record::Address;

/// Not the first, so that the copy is never taken for a whole log that needs no archive.
const COPY_STARTS_AT: u32 = FIRST_SEGMENT + 1;

/// The last work on a copy, before it counts as whole.
pub(crate) type Complete<'a> = &'a dyn Fn(&Findings) -> Result<()>;

struct NewVault {
    manifest: Manifest,
    selection: Selection,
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
        Source::of(&self.engine, &self.manifest, &archive, end).copy_to(
            to,
            Selection::All,
            &self.engine.host,
            &mut audit,
            &|_| Ok(()),
        )?;

        Ok(audit.findings)
    }
}

impl Source<'_> {
    /// After a failure, `disk` is empty again or refuses to open.
    pub(super) fn copy_to(
        &self,
        disk: Arc<dyn Disk>,
        selection: Selection,
        host: &Host,
        audit: &mut Audit<'_>,
        complete: Complete<'_>,
    ) -> Result<()> {
        let unmark = || {
            let removed =
                disk.sync().and_then(|()| disk.remove(INCOMPLETE_FILE)).and_then(|()| disk.sync());
            removed.map_err(|error| io_error("cannot finish the copy", &error))
        };
        write_whole(&*disk, INCOMPLETE_FILE, &[])?;
        let copied = self
            .write_vault(disk.clone(), selection, host, audit)
            .and_then(|()| complete(&audit.findings));
        if copied.is_ok() {
            return unmark();
        }
        let is_ours = |name: &&String| is_vault_file(name) && *name != INCOMPLETE_FILE;
        if disk
            .names()
            .is_ok_and(|names| names.iter().filter(is_ours).all(|name| disk.remove(name).is_ok()))
        {
            let _ = unmark();
        }
        copied
    }

    fn write_vault(
        &self,
        disk: Arc<dyn Disk>,
        selection: Selection,
        host: &Host,
        audit: &mut Audit<'_>,
    ) -> Result<()> {
        // An id of its own, so that no file of the original can ever pass as one of the copy's.
        let mut manifest = Manifest::empty(host.random.id(), self.manifest.compacted);
        manifest.ageing = self.manifest.ageing.clone();
        let mut vault = NewVault { manifest, selection };

        Repack { source: *self, disk: &*disk, through: COPY_STARTS_AT }.run(
            &Address::lowest(),
            audit,
            &mut vault,
        )?;
        Segments::create(disk.clone(), vault.manifest.vault, COPY_STARTS_AT, host.random.clone())?;
        vault.manifest.save(&*disk)
    }
}
