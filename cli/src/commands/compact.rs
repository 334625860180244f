use anyhow::Result;
use indicatif::HumanBytes;
use playervault::Compacted;
use serde::Serialize;

use crate::args::{WriteArgs, unrecorded};
use crate::context::Context;
use crate::output::{count, note, working};

#[derive(clap::Args)]
#[command(mut_arg("reason", unrecorded))]
pub struct Compact {
    #[command(flatten)]
    _write: WriteArgs,
}

#[derive(Serialize)]
struct Done {
    versions_dropped: u64,
    bytes_before: u64,
    bytes_after: u64,
}

impl Compact {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let vault = context.vault()?;
        let Compacted { versions_dropped, bytes_before, bytes_after, met_losses, .. } =
            working("Compacting", || vault.compact().wait())?;
        if met_losses {
            note("Some values are damaged; `verify` lists them.");
        }
        context.out.outcome(
            &Done { versions_dropped, bytes_before, bytes_after },
            format_args!(
                "Dropped {}. The data took {}, and now takes {}.",
                count(versions_dropped, "version"),
                HumanBytes(bytes_before),
                HumanBytes(bytes_after)
            ),
        )
    }
}
