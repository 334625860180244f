//! Care of an open vault's storage. Saves go on meanwhile.

use std::path::{Path, absolute};

use super::Vault;
use crate::backend::{Compacted, Findings, Location};
use crate::error::Error;
use crate::store::requests::{Class, Keys, Pending};

impl Vault {
    /// Applies each store's [`Retention`](crate::Retention) now, and frees the space. The vault
    /// does the same in the background, so a game need never call this. It works on a full disk.
    ///
    /// # Errors
    /// `Corrupt` if damage hides which versions there are. Nothing is lost by trying.
    pub fn compact(&self) -> Pending<Compacted> {
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            turn.client.backend.compact().await.map_err(|error| error.about("cannot compact"))
        })
    }

    /// Reads all that has been acknowledged, and checks every checksum, every version and the
    /// index. For one that may not open, see [`admin::verify`](crate::admin::verify).
    pub fn verify(&self) -> Pending<Findings> {
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            turn.client.backend.verify().await.map_err(|error| error.about("cannot verify"))
        })
    }

    /// Makes a vault in `directory`, which must be missing or empty. It has all history, pins and
    /// receipts as of one moment, at which every write acknowledged before this call was in.
    ///
    /// It checks what it copies. A damaged value is reported, and is damaged in the copy too.
    ///
    /// # Errors
    /// `Corrupt` if damage hides which versions there are. A backup that failed never opens.
    pub fn backup(&self, directory: impl AsRef<Path>) -> Pending<Findings> {
        // Absolute, because the game may change its working directory before this runs.
        let location = Location::from(directory);
        let directory = location.directory().and_then(|to| absolute(to).map_err(Error::invalid));
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            let to = directory?;
            let copied = turn.client.backend.backup(&to).await;
            copied.map_err(|error| error.about(format_args!("cannot back up to {to:?}")))
        })
    }
}
