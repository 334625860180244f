//! What every command works with: the vault, opened when it is needed, and the output.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use playervault::{ErrorKind, Paging, StoreInfo, Vault};
use tempfile::TempDir;

use crate::NotFound;
use crate::escape::shell_word;
use crate::output::{Format, Output};

const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(30);

pub struct Context {
    pub out: Output,
    directory: PathBuf,
    vault: Option<Vault>,
    /// The folder of `vault`, while that only stands in for one that does not exist yet.
    stand_in: Option<TempDir>,
}

impl Context {
    pub fn new(directory: PathBuf, format: Format) -> Self {
        Self { out: Output::new(format), directory, vault: None, stand_in: None }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// How a command that the operator may paste starts, so that it reaches this vault.
    pub fn invocation(&self) -> String {
        format!("playervault --vault={}", shell_word(&self.directory.to_string_lossy()))
    }

    /// The vault, which must exist.
    pub fn vault(&mut self) -> Result<Vault> {
        if let Some(vault) = &self.vault {
            return Ok(vault.clone());
        }
        let vault = Vault::builder().open_existing(refuse_url(&self.directory)?)?;
        Ok(self.vault.insert(vault).clone())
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
                let vault = Vault::open(self.stand_in.insert(folder))?;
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
            self.vault = Some(Vault::open(&self.directory)?);
        }
        self.vault()
    }

    /// Describes a store that must exist.
    pub fn store_info(&mut self, name: &str) -> Result<StoreInfo> {
        let first = self.vault()?.list_stores(name, Paging::first(1)).wait()?.items.pop();
        let store = first.filter(|store| store.name == name);
        Ok(store.ok_or_else(|| NotFound(format!("there is no store {name:?}")))?)
    }

    pub fn close(mut self) -> Result<()> {
        self.close_vault()?;
        self.out.flush()
    }

    fn close_vault(&mut self) -> Result<()> {
        if let Some(vault) = self.vault.take() {
            vault.shutdown(SHUTDOWN_DEADLINE).wait()?;
        }
        self.stand_in = None;
        Ok(())
    }
}

pub fn refuse_url(directory: &Path) -> Result<&Path> {
    if let Some((scheme, _)) = directory.to_string_lossy().split_once("://") {
        // The rest of a URL may hold a password.
        bail!("{scheme}:// vaults are not supported; give the directory of a vault");
    }
    Ok(directory)
}
