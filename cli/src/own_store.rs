//! Where the tool keeps its own state: in one temporary store, which no listing, rollback or route reaches.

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
    Snapshots,
}

impl OwnStore {
    pub fn in_vault(self, vault: &Vault) -> Result<TemporaryStore> {
        vault.temporary_store(NAME)?.in_scope(match self {
            Self::ApiKeys => "api-keys",
            Self::PendingErasures => "pending-erasures",
            Self::DoneErasures => "done-erasures",
            Self::Snapshots => "snapshots",
        })
    }
}
