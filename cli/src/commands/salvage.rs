use std::path::PathBuf;

use anyhow::Result;
use playervault::admin;

use crate::context::Context;
use crate::findings;
use crate::output::{note, working};

#[derive(clap::Args)]
pub struct Salvage {
    /// The directory for the new vault; it must be missing or empty
    new_dir: PathBuf,
}

impl Salvage {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (old, new) = (&context.location, &self.new_dir);
        let found = working("Salvaging", || admin::salvage(old, new))?;
        findings::print(&mut context.out, &found, "Salvaged")?;
        if found.losses.iter().any(|loss| loss.is_current() && loss.versions().is_some()) {
            note("A key whose current value was lost has its newest readable version, if any.");
        }
        let how = match old.directory() {
            Ok(old) => format!("move {old:?} aside and put the new one in its place"),
            Err(_) => "`copy` it to an empty schema and start them on that".into(),
        };
        note(format_args!("The new vault is {new:?}. To use it, stop the game servers, {how}."));
        Ok(())
    }
}
