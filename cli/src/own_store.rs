//! Where the tool keeps its own state: in one temporary store, which no listing, rollback or route reaches.
//!
//! Names and values here are a stored format, which `tests/tool/serve/stored.rs` holds them to.

use std::time::Duration;

use playervault::{Result, TemporaryStore, Vault};

const NAME: &str = "playervault serve";

/// The time to live of what must not expire.
pub const FOR_GOOD: Duration = Duration::from_secs(1000 * 365 * 24 * 60 * 60);

#[derive(Clone, Copy)]
pub enum OwnStore {
    ApiKeys,
    PendingErasures,
    DoneErasures,
    /// Those that are done, but whose request may still be in a file.
    UncompactedErasures,
    Snapshots,
}

impl OwnStore {
    pub fn in_vault(self, vault: &Vault) -> Result<TemporaryStore> {
        vault.temporary_store(NAME)?.in_scope(match self {
            Self::ApiKeys => "api-keys",
            Self::PendingErasures => "pending-erasures",
            Self::DoneErasures => "done-erasures",
            Self::UncompactedErasures => "uncompacted-erasures",
            Self::Snapshots => "snapshots",
        })
    }
}
