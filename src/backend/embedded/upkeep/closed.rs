//! Verifies or salvages a vault without opening it, and without changing any of its files.

use std::path::Path;
use std::sync::Arc;

use super::super::directory::{self, Directory};
use super::super::disk::{Disk, FileAccess, Forgiving};
use super::super::index::{Index, SavedUse};
use super::super::recovery::{Found, Site};
use super::super::{Settings, log};
use super::audit::{AtHole, Audit};
use super::survey::Source;
use crate::backend::{Findings, IfMissing};
use crate::error::Result;
use crate::host::Host;

pub(crate) fn verify_closed(path: &Path, host: &Host) -> Result<Findings> {
    let directory = claim(path)?;
    inspect(directory.site(), Settings::default(), host, None)
}

/// The copy in `to` opens once it is [concluded](super::conclude_copy).
pub(crate) fn salvage(path: &Path, to: &Path, host: &Host) -> Result<Findings> {
    let directory = claim(path)?;
    inspect(directory.site(), Settings::default(), host, Some(directory::for_a_copy(to)?))
}

fn claim(path: &Path) -> Result<Directory> {
    Directory::claim(path, IfMissing::Fail, FileAccess::ReadOnly)
        .map_err(|error| error.about(format_args!("cannot read the vault at {path:?}")))
}

/// Reads all that it can, and copies that to `salvage_to` if there is one.
pub(in super::super) fn inspect(
    site: Site,
    settings: Settings,
    host: &Host,
    salvage_to: Option<Arc<dyn Disk>>,
) -> Result<Findings> {
    let site = Site { disk: Arc::new(Forgiving(site.disk)), ..site };
    let Found { manifest, archive, segments, flaws, .. } = site.find(settings, host)?;
    let index = Index::saved(
        site.for_index(settings, host),
        &segments,
        archive.reach(),
        SavedUse::OnlyLook,
    );
    let witness = index.as_ref().map(Index::snapshot);
    let start = log::Position::start_of(manifest.first_segment());
    let (end, is_torn) =
        log::find_end(&segments, witness.as_ref().map_or(start, |witness| witness.position))?;
    let source = Source {
        manifest: &manifest,
        archive: &archive,
        segments: &segments,
        end,
        witness: witness.as_ref(),
        settings,
    };

    let mut go_on = || Ok(());
    let mut audit = Audit::new(AtHole::GoOn, None, &mut go_on);
    let is_accounted_for = flaws.lost_until.is_none_or(|until| source.witness_has_seen(until));
    flaws.damage.into_iter().try_for_each(|error| audit.hole(error, is_accounted_for))?;
    source.inspect(&*site.disk, salvage_to, host, &mut audit)?;

    let notes = &mut audit.findings.notes;
    notes.extend(
        is_torn.then(|| format!("the log ends in a broken write at {end}, as it does if a crash came before a save was acknowledged")),
    );
    notes.extend(
        witness.is_none().then(|| "there is no index to check; the next open builds one".into()),
    );
    Ok(audit.findings)
}
