//! Verifies or salvages a vault, even one that is too damaged to open.

use std::path::{Path, absolute};
use std::time::{Duration, Instant};

use pollster::block_on;

use crate::backend::{Backend, Findings, IfMissing, Location, OpenOptions, Reply, Role, embedded};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Clock, Host};
use crate::players::receipts::mend::mend_ledger;
use crate::record::{Reserved, Retention};
use crate::store::requests::{Class, Keys};
use crate::store::{Vault, mend_ordered_stores};
use crate::value::Limits;

/// While the directory is held by a process that is starting, stopping or verifying.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const WARN_EVERY: Duration = Duration::from_secs(10);

/// As [`Vault::verify`], without opening the vault. It changes no file of a directory that is not in
/// use, and a game server that starts meanwhile waits for it.
///
/// # Errors
/// `InUse` if the directory's owner cannot be reached. Damage is no error, but is in the
/// [`Findings`].
pub fn verify(vault: impl Into<Location>) -> Result<Findings> {
    inspect(&vault.into(), embedded::verify_closed, &|backend| backend.verify())
}

/// Copies all that can be read of `vault` into `new_directory`, which must be missing or empty, and
/// lists what was lost. It leaves the old vault as [`verify`] does.
///
/// In the new vault, a key whose current value was lost is restored to its newest readable version.
/// A player then gets the purchases since that version again.
///
/// # Errors
/// As for [`verify`].
pub fn salvage(vault: impl Into<Location>, new_directory: impl AsRef<Path>) -> Result<Findings> {
    // Absolute, because the directory's owner may be the one to write it.
    let to = &*absolute(Location::from(new_directory).directory()?).map_err(Error::invalid)?;
    let salvage = || {
        let closed = |path: &Path, host: &Host| embedded::salvage(path, to, host);
        let findings = inspect(&vault.into(), closed, &|backend| {
            let to = to.to_owned();
            Box::pin(async move { backend.salvage(&to).await })
        })?;
        embedded::conclude_copy(to, mend(to, &findings)).map(|()| findings)
    };
    let mut findings =
        salvage().map_err(|error| error.about(format_args!("cannot salvage into {to:?}")))?;
    let advice =
        "a retention policy or a pin may be lost too; set them again before the next compaction";
    findings.notes.extend(findings.has_unknown_losses.then(|| advice.into()));
    Ok(findings)
}

/// Reads a directory that nobody owns with `closed`, and any other vault with `open`.
fn inspect(
    vault: &Location,
    closed: impl Fn(&Path, &Host) -> Result<Findings>,
    open: &dyn Fn(&dyn Backend) -> Reply<'_, Findings>,
) -> Result<Findings> {
    let host = Host::new(Clock::system());
    let Ok(directory) = vault.directory() else {
        return block_on(open(&*vault.open(IfMissing::Fail, OpenOptions::default(), &host)?));
    };
    // Never as the owner, since opening mends some damage and fails on other.
    let as_client =
        OpenOptions { role: Role::Client, wait_for_owner: LOOK_EVERY, ..OpenOptions::default() };
    let mut warned = Instant::now();
    loop {
        if warned.elapsed() >= WARN_EVERY {
            tracing::warn!("waiting for the vault, which another process holds without answering");
            warned = Instant::now();
        }
        match closed(directory, &host) {
            Err(error) if error.kind() == ErrorKind::InUse => {}
            outcome => return outcome,
        }
        match vault.open(IfMissing::Fail, as_client, &host) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {}
            owner => return block_on(open(&*owner?)),
        }
    }
}

/// Makes up for those of the vault's own entries that are lost.
fn mend(directory: &Path, findings: &Findings) -> Result<()> {
    let entries = findings.losses.iter().filter(|loss| loss.versions().is_none());
    let lost: Vec<_> = entries.map(|loss| loss.address.clone()).collect();
    if lost.is_empty() && !findings.has_unknown_losses {
        return Ok(());
    }
    let vault = Vault::builder().limits(Limits::MAX).open_incomplete_copy(directory)?;
    for policy in lost.iter().filter(|address| address.is_in(Reserved::Retention)) {
        // It may have kept more than the default would.
        vault.store(policy.key())?.set_retention(Retention::everything()).wait()?;
    }
    let may_lack_scores = findings.has_unknown_losses
        || lost.iter().any(|lost| lost.is_in(Reserved::Ordered) || lost.is_in(Reserved::Rankings));
    let mended = vault.client().request(Keys::new(), Class::Normal, move |turn| async move {
        if may_lack_scores {
            mend_ordered_stores(&turn).await?;
        }
        mend_ledger(&turn, &lost).await
    });
    mended.wait().and(
        vault
            .shutdown(Duration::from_secs(30))
            .wait()
            .map_err(|error| Error::new(ErrorKind::Unavailable, error)),
    )
}
