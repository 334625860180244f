use std::path::PathBuf;

use anyhow::Result;
use playervault::admin::{self, pages};
use playervault::{Location, Paging};

use super::PAGE_SIZE;
use crate::args::{WriteArgs, unrecorded};
use crate::context::Context;
use crate::findings;
use crate::output::{note, percentage};

#[derive(clap::Args)]
#[command(mut_arg("reason", unrecorded))]
pub struct Copy {
    /// A directory or a postgres:// URL; it must be missing or empty
    target: PathBuf,
    #[command(flatten)]
    _write: WriteArgs,
}

impl Copy {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let target = Location::from(self.target);
        // Each key is written, and then read back.
        let bar = percentage("Copying and comparing", 2 * count_keys(context)?);
        let found = admin::copy(&context.location, &target, || bar.inc(1))?;
        drop(bar);
        findings::print(&mut context.out, &found, "Copied and compared")?;
        note(format_args!(
            "To switch over, start the game servers on {target:?}. If any has saved to the \
             original since the copy began, stop them all and copy again, to an empty target."
        ));
        Ok(())
    }
}

fn count_keys(context: &mut Context) -> Result<u64> {
    let vault = context.vault()?;
    let mut keys = 0;
    for page in pages(Paging::first(PAGE_SIZE), |paging| vault.list_stores("", paging)) {
        keys += page?.iter().map(|store| store.keys + store.deleted_keys).sum::<u64>();
    }
    // Otherwise the copy would read a directory through this process's own socket.
    context.close_vault()?;
    Ok(keys)
}
