//! Verifies or salvages a directory, even one that is too damaged to open.

use std::path::Path;
use std::time::Duration;

use crate::backend::{Findings, embedded};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Clock, Host};
use crate::players::receipts::mend::mend_ledger;
use crate::record::{Reserved, Retention};
use crate::store::Vault;
use crate::store::requests::{Class, Keys};
use crate::value::Limits;

/// As [`Vault::verify`], for a vault that is not open. It changes none of its files.
///
/// # Errors
/// `InUse` while the vault is open. Damage is no error, but is in the [`Findings`].
pub fn verify(directory: impl AsRef<Path>) -> Result<Findings> {
    embedded::verify_closed(directory.as_ref(), &Host::new(Clock::system()))
}

/// Copies all that can be read of the vault in `directory` into `new_directory`, which must be
/// missing or empty, and lists what was lost. It changes none of the old files.
///
/// In the new vault, a key whose current value was lost is restored to its newest readable version.
/// A player then gets the purchases since that version again.
///
/// # Errors
/// `InUse` while the vault is open. Damage is no error, but is in the [`Findings`].
pub fn salvage(directory: impl AsRef<Path>, new_directory: impl AsRef<Path>) -> Result<Findings> {
    let (new_directory, host) = (new_directory.as_ref(), Host::new(Clock::system()));
    let mut findings = embedded::salvage(directory.as_ref(), new_directory, &host, &|findings| {
        mend(new_directory, findings)
    })?;
    let advice =
        "a retention policy or a pin may be lost too; set them again before the next compaction";
    findings.notes.extend(findings.has_unknown_losses.then(|| advice.into()));
    Ok(findings)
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
    let mended = vault
        .client()
        .request(Keys::new(), Class::Normal, |turn| async move { mend_ledger(&turn, &lost).await });
    mended.wait().and(
        vault
            .shutdown(Duration::from_secs(30))
            .wait()
            .map_err(|error| Error::new(ErrorKind::Unavailable, error)),
    )
}
