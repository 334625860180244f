use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use playervault::Location;

use crate::context::Context;
use crate::findings;
use crate::output::working;

#[derive(clap::Args)]
pub struct Backup {
    /// The directory for the copy; it must be missing or empty
    new_dir: PathBuf,
}

impl Backup {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let target = Location::from(&self.new_dir);
        let copy = target.directory().context("cannot back up (`copy` can write to PostgreSQL)")?;
        let vault = context.vault()?;
        let found = working("Copying", || vault.backup(copy).wait())?;
        findings::print(&mut context.out, &found, "Copied")?;
        if found.is_sound() {
            return Ok(());
        }
        findings::note_salvage(&context.invocation);
        bail!(
            "the copy was made in {copy:?}, but the vault is damaged, and what it has lost is \
             lost in the copy too; keep your older backups"
        )
    }
}
