//! Verifies or salvages a directory, even one that is too damaged to open.

use std::path::Path;
use std::time::Duration;

use crate::backend::{Findings, embedded};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Clock, Host};
use crate::players::receipts::mend::mend_ledger;
use crate::store::Vault;
use crate::store::requests::{Class, Keys};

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
/// In the new vault, a key whose current value was lost has its newest readable version. A player
/// then gets the purchases since that version again.
///
/// # Errors
/// `InUse` while the vault is open. Damage is no error, but is in the [`Findings`].
pub fn salvage(directory: impl AsRef<Path>, new_directory: impl AsRef<Path>) -> Result<Findings> {
    let new_directory = new_directory.as_ref();
    let findings =
        embedded::salvage(directory.as_ref(), new_directory, &Host::new(Clock::system()))?;
    if findings.has_unknown_losses || findings.losses.iter().any(|loss| loss.versions().is_none()) {
        mend(new_directory).map_err(|error| {
            error.about(format_args!(
                "the ledger in {new_directory:?} was not mended; delete it and salvage again"
            ))
        })?;
    }
    Ok(findings)
}

fn mend(directory: &Path) -> Result<()> {
    let vault = Vault::builder().open_existing(directory)?;
    let mended = vault
        .client()
        .request(Keys::new(), Class::Normal, |turn| async move { mend_ledger(&turn).await });
    mended.wait().and(
        vault
            .shutdown(Duration::from_secs(30))
            .wait()
            .map_err(|error| Error::new(ErrorKind::Unavailable, error)),
    )
}
