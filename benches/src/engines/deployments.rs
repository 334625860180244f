//! The three ways in which a game reaches its vault.

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use playervault::{Role, Vault};

use super::{OURS, schema};
use crate::measure::bytes_on_disk;

pub trait Deployment: Sized + 'static {
    const NAME: &str;

    fn open(folder: &Path) -> Result<(Self, Vault)>;

    /// Called once the vault has shut down.
    fn stop(self) -> Result<()> {
        Ok(())
    }

    fn stored_bytes(folder: &Path) -> Result<u64> {
        bytes_on_disk(folder)
    }

    fn discard(_folder: &Path) -> Result<()> {
        Ok(())
    }
}

/// The game owns the directory.
pub struct Embedded;

impl Deployment for Embedded {
    const NAME: &str = OURS;

    fn open(folder: &Path) -> Result<(Self, Vault)> {
        Ok((Self, Vault::open(folder)?))
    }
}

/// Another process owns it.
pub struct OverSocket(Child);

impl Deployment for OverSocket {
    const NAME: &str = "playervault-socket";

    fn open(folder: &Path) -> Result<(Self, Vault)> {
        let mut owner = Command::new(std::env::current_exe()?);
        let owner = owner.arg("--own").arg(folder).stdin(Stdio::piped()).spawn()?;
        Ok((Self(owner), Vault::builder().role(Role::Client).open(folder)?))
    }

    fn stop(mut self) -> Result<()> {
        // Waiting closes its input.
        ensure!(self.0.wait()?.success(), "the directory's owner failed");
        Ok(())
    }
}

/// The other process of [`OverSocket`]. It ends with its input, and so with its parent.
pub fn own(folder: &Path) -> Result<()> {
    let _vault = Vault::open(folder)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

pub struct InPostgres;

impl Deployment for InPostgres {
    const NAME: &str = "playervault-postgres";

    fn open(folder: &Path) -> Result<(Self, Vault)> {
        Ok((Self, Vault::open(schema::vault_url(folder)?)?))
    }

    fn stored_bytes(folder: &Path) -> Result<u64> {
        schema::stored_bytes(folder)
    }

    fn discard(folder: &Path) -> Result<()> {
        schema::discard(folder)
    }
}
