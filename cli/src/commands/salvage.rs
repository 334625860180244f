use std::path::PathBuf;

use anyhow::Result;
use playervault::admin;

use crate::context::{Context, refuse_url};
use crate::findings;
use crate::output::{note, working};

#[derive(clap::Args)]
pub struct Salvage {
    /// Where the new vault goes; it must be missing or empty
    new_dir: PathBuf,
}

impl Salvage {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (old, new) = (refuse_url(context.directory())?, refuse_url(&self.new_dir)?);
        let found = working("Salvaging", || admin::salvage(old, new))?;
        findings::print(&mut context.out, &found, "Salvaged")?;
        if found.losses.iter().any(|loss| loss.is_current() && loss.versions().is_some()) {
            note("A key whose current value was lost has its newest readable version, if any.");
        }
        note(format_args!(
            "The new vault is {new:?}. To use it, move {:?} aside and put the new one in its place.",
            context.directory()
        ));
        Ok(())
    }
}
