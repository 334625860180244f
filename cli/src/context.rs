//! What every command works with: the vault, opened when it is needed, and the output.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use playervault::{ErrorKind, Location, Players, Role, StoreInfo, Vault};
use tempfile::TempDir;

use crate::NotFound;
use crate::invocation::Invocation;
use crate::output::{Format, Output, note_if_slow};
use crate::store_lookup::find_store;

const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(30);
const WAITING_FOR_DIRECTORY: &str =
    "Waiting for the vault: another tool is busy with it, or it is recovering from a crash.";
const WAITING_FOR_POSTGRES: &str = "Waiting for PostgreSQL.";

pub struct Context {
    pub out: Output,
    pub location: Location,
    pub invocation: Invocation,
    vault: Option<Vault>,
    /// The folder of `vault`, while that only stands in for one that does not exist yet.
    stand_in: Option<TempDir>,
}

impl Context {
    pub fn new(vault: &Path, format: Format) -> Self {
        Self {
            out: Output::new(format),
            location: vault.into(),
            invocation: Invocation::new(vault),
            vault: None,
            stand_in: None,
        }
    }

    /// The vault, which must exist.
    pub fn vault(&mut self) -> Result<Vault> {
        if let Some(vault) = &self.vault {
            return Ok(vault.clone());
        }
        self.open(|at| Vault::builder().role(Role::Visitor).open_existing(at))
    }

    /// The vault, which is created if it is missing.
    pub fn open_as(&mut self, role: Role) -> Result<Vault> {
        let mut builder = Vault::builder().role(role);
        if role == Role::Service {
            builder = builder.server_name("playervault serve");
        }
        self.open(|at| builder.open(at))
    }

    fn open(
        &mut self,
        open: impl FnOnce(&Location) -> playervault::Result<Vault>,
    ) -> Result<Vault> {
        let waiting =
            if self.is_directory() { WAITING_FOR_DIRECTORY } else { WAITING_FOR_POSTGRES };
        let vault = note_if_slow(waiting, || open(&self.location))?;
        Ok(self.vault.insert(vault).clone())
    }

    pub fn is_directory(&self) -> bool {
        self.location.directory().is_ok()
    }

    /// The vault, or an empty temporary one if it is missing. A command tries its input on that,
    /// so that bad input creates nothing, and then calls [`create`](Self::create).
    pub fn vault_or_stand_in(&mut self) -> Result<Vault> {
        match self.vault() {
            Err(error)
                if error.downcast_ref().map(playervault::Error::kind)
                    == Some(ErrorKind::NotFound) =>
            {
                let folder = TempDir::new().context("cannot make a temporary folder")?;
                let vault = Vault::builder().role(Role::Sole).open(self.stand_in.insert(folder))?;
                Ok(self.vault.insert(vault).clone())
            }
            opened => opened,
        }
    }

    pub fn has_stand_in(&self) -> bool {
        self.stand_in.is_some()
    }

    /// The real vault, which is created if there was a stand-in.
    pub fn create(&mut self) -> Result<Vault> {
        if self.has_stand_in() {
            self.close_vault()?;
            self.open_as(Role::Visitor)?;
        }
        self.vault()
    }

    /// Describes a store that must exist.
    pub fn store_info(&mut self, name: &str) -> Result<StoreInfo> {
        let store = find_store(&self.vault()?, name)?;
        Ok(store.ok_or_else(|| NotFound(format!("there is no store {name:?}")))?)
    }

    /// The ledger of a store that must exist. The game's handlers are not here, so nobody may join.
    pub fn players(&mut self, store: &str) -> Result<Players> {
        self.store_info(store)?;
        Ok(Players::builder(&self.vault()?, store).build()?)
    }

    pub fn close(mut self) -> Result<()> {
        self.close_vault()?;
        self.out.flush()
    }

    pub fn close_vault(&mut self) -> Result<()> {
        if let Some(vault) = self.vault.take() {
            vault.shutdown(SHUTDOWN_DEADLINE).wait()?;
        }
        self.stand_in = None;
        Ok(())
    }
}
