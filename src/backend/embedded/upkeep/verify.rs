//! Checks every checksum, every version and the index.

use std::sync::Arc;

use super::super::archive::{Manifests, Selection};
use super::super::disk::Disk;
use super::audit::{AtHole, Audit};
use super::retell::retell;
use super::survey::Source;
use super::{Keeper, Pause};
use crate::backend::Findings;
use crate::error::Result;
use crate::host::Host;
use crate::record::Address;

impl Keeper {
    /// Reads all that it can, and copies that to `salvage_to` if there is one.
    pub(in super::super) fn inspect(
        &self,
        salvage_to: Option<Arc<dyn Disk>>,
        pause: Pause<'_>,
    ) -> Result<Findings> {
        let engine = &*self.engine;
        let (snapshot, archive) = {
            let _log = engine.hold_log();
            (engine.index.snapshot(), engine.versions.archive.read().clone())
        };
        let source = Source {
            witness: Some(&snapshot),
            ..Source::of(engine, &self.manifest, &archive, snapshot.position)
        };
        let mut audit = Audit::new(AtHole::GoOn, Some(&engine.versions.cache), pause);
        source.inspect(&*engine.disk, salvage_to, &engine.host, &mut audit)?;
        Ok(audit.findings)
    }
}

impl Source<'_> {
    pub(super) fn inspect(
        &self,
        disk: &dyn Disk,
        salvage_to: Option<Arc<dyn Disk>>,
        host: &Host,
        audit: &mut Audit<'_>,
    ) -> Result<()> {
        self.check_spares(disk, audit)?;
        match salvage_to {
            Some(to) => self.copy_to(&to, Selection::Readable(host.clock.now()), host, audit),
            None => self.check_keys(audit),
        }
    }

    /// Checks what a survey does not read: headers, and the second copies of things.
    fn check_spares(&self, disk: &dyn Disk, audit: &mut Audit<'_>) -> Result<()> {
        // A file that is open can still be read after it has been deleted.
        let deleted = self.manifest.packs_down_to(1, &disk.names()?);
        let damage = [Manifests::read(disk)?.damage, self.segments.check_headers()?, deleted];
        damage.into_iter().flatten().for_each(|error| audit.damage(error));
        for id in self.manifest.packs() {
            (audit.pause)()?;
            self.archive
                .packs
                .get(id)
                .check_lists()?
                .into_iter()
                .for_each(|error| audit.damage(error));
        }
        Ok(())
    }

    fn check_keys(&self, audit: &mut Audit<'_>) -> Result<()> {
        self.survey(&Address::lowest(), audit, &mut |trace, audit| {
            retell(self, trace, audit, &mut |_| Ok(())).map(drop)
        })
        .map(drop)
    }
}
