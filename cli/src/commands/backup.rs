use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::context::{Context, refuse_url};
use crate::findings;
use crate::output::working;

#[derive(clap::Args)]
pub struct Backup {
    /// Where the copy goes; it must be missing or empty
    new_dir: PathBuf,
}

impl Backup {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let copy = refuse_url(&self.new_dir)?;
        let found = working("Copying", || anyhow::Ok(context.vault()?.backup(copy).wait()?))?;
        findings::print(&mut context.out, &found, "Copied")?;
        if found.is_sound() {
            return Ok(());
        }
        findings::note_salvage(&context.invocation());
        bail!(
            "the copy was made in {copy:?}, but the vault is damaged, and what it has lost is \
             lost in the copy too; keep your older backups"
        )
    }
}
