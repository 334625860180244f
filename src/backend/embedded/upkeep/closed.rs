//! Verifies or salvages a vault without opening it, and without changing any of its files.

use std::path::Path;
use std::sync::Arc;

use super::super::archive::Selection;
use super::super::directory::{self, Directory, IfMissing};
use super::super::disk::{Disk, FileAccess, Forgiving};
use super::super::index::{Index, SavedUse};
use super::super::recovery::{Found, Site};
use super::super::{Settings, log};
use super::audit::{AtHole, Audit};
use super::copy::Complete;
use super::survey::Source;
use crate::backend::Findings;
use crate::error::{Error, Result};
use crate::host::Host;

pub(crate) fn verify_closed(path: &Path, host: &Host) -> Result<Findings> {
    let directory = claim(path)?;
    inspect(directory.site(), Settings::default(), host, None)
}

pub(crate) fn salvage(
    path: &Path,
    to: &Path,
    host: &Host,
    complete: Complete<'_>,
) -> Result<Findings> {
    let directory = claim(path)?;
    let named = |error: Error| error.about(format_args!("cannot salvage into {to:?}"));
    let to = directory::for_a_copy(to).map_err(named)?;
    inspect(directory.site(), Settings::default(), host, Some((to, complete))).map_err(named)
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
    salvage_to: Option<(Arc<dyn Disk>, Complete<'_>)>,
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
    source.check_spares(&*site.disk, &mut audit)?;
    match salvage_to {
        Some((to, complete)) => {
            source.copy_to(to, Selection::Readable(host.clock.now()), host, &mut audit, complete)?
        }
        None => source.check_keys(&mut audit)?,
    }

    let notes = &mut audit.findings.notes;
    notes.extend(
        is_torn.then(|| format!("the log ends in a broken write at {end}, as it does if a crash came before a save was acknowledged")),
    );
    notes.extend(
        witness.is_none().then(|| "there is no index to check; the next open builds one".into()),
    );
    Ok(audit.findings)
}
