//! API keys. The vault holds only their hashes.

use std::fmt;

use anyhow::{Context as _, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use playervault::{Pending, TemporaryStore, Time, Vault};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::own_store::{FOR_GOOD, OwnStore};

/// All keys are in one entry, so that `serve` follows them with one read.
const ENTRY: &str = "all";
const MAX_KEYS: usize = 1000;
/// Lets people and scanners tell what a leaked key is.
const PREFIX: &str = "pv_";

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum KeyRole {
    /// Read and list everything, and scrape the metrics
    Read,
    /// Also write and remove entries
    Write,
    /// Also delete and undelete stores, and take snapshots
    Admin,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ApiKey {
    pub name: String,
    pub role: KeyRole,
    pub hash: KeyHash,
    pub created: Time,
    pub created_by: String,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyHash(String);

pub struct ApiKeys(TemporaryStore);

impl fmt::Display for KeyRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
        })
    }
}

impl KeyHash {
    /// A secret is 256 random bits, so it needs no salt and no slow hash.
    pub fn of(secret: &[u8]) -> Self {
        Self(URL_SAFE_NO_PAD.encode(Sha256::digest(secret)))
    }
}

pub fn new_secret() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).ok().context("the system gives no random numbers")?;
    Ok(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(random)))
}

impl ApiKeys {
    pub fn of(vault: &Vault) -> playervault::Result<Self> {
        OwnStore::ApiKeys.in_vault(vault).map(Self)
    }

    /// Oldest first, or `None` if there never was one.
    pub fn all(&self) -> Pending<Option<Vec<ApiKey>>> {
        self.0.get(ENTRY)
    }

    pub fn add(&self, key: ApiKey) -> Result<()> {
        let name = key.name.clone();
        let is_added = self.change(move |all| {
            let has_room = all.len() < MAX_KEYS && all.iter().all(|other| other.name != key.name);
            all.extend(has_room.then(|| key.clone()));
        })?;
        if !is_added {
            bail!("there is a key named {name:?} already, or there are {MAX_KEYS} keys");
        }
        Ok(())
    }

    /// Adds `key` only if there is no other, and returns whether it did.
    pub fn add_if_first(&self, key: ApiKey) -> playervault::Result<bool> {
        self.change(move |all| all.extend(all.is_empty().then(|| key.clone())))
    }

    /// Returns whether there was such a key.
    pub fn revoke(&self, name: String) -> Result<bool> {
        Ok(self.change(move |all| all.retain(|key| key.name != name))?)
    }

    /// Returns whether a key came or went.
    fn change(
        &self,
        change: impl Fn(&mut Vec<ApiKey>) + Send + 'static,
    ) -> playervault::Result<bool> {
        let changed = self.0.update(ENTRY, FOR_GOOD, move |all: Option<Vec<ApiKey>>| {
            let mut all = all.unwrap_or_default();
            let before = all.len();
            change(&mut all);
            (all.len() != before).then_some(all)
        });
        Ok(changed.wait()?.is_some())
    }
}
