use anyhow::{Result, bail};
use playervault::admin;

use crate::context::Context;
use crate::findings;
use crate::output::{note, working};

pub fn run(context: &mut Context) -> Result<()> {
    let found = working("Verifying", || admin::verify(&context.location))?;
    findings::print(&mut context.out, &found, "Read")?;
    if found.is_sound() {
        return Ok(());
    }
    findings::note_salvage(&context.invocation);
    if found.has_unknown_losses || !found.losses.is_empty() {
        note("What is lost can come back only from a backup.");
    }
    bail!("the vault is damaged")
}
