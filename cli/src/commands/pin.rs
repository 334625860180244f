use anyhow::Result;
use playervault::{Pending, Store};
use serde::Serialize;

use crate::args::{KeyArgs, WriteArgs, unrecorded};
use crate::context::Context;

#[derive(clap::Args)]
#[command(mut_arg("reason", unrecorded))]
pub struct Pin {
    #[command(flatten)]
    target: KeyArgs,
    /// The version's number
    #[arg(value_name = "N")]
    number: u64,
    #[command(flatten)]
    _write: WriteArgs,
}

#[derive(Serialize)]
struct Done {
    version: u64,
    pinned: bool,
}

impl Pin {
    pub fn pin(self, context: &mut Context) -> Result<()> {
        let version = self.change(context, Store::pin)?;
        let text = format_args!("Version {version} is pinned, and is kept for good.");
        context.out.outcome(&Done { version, pinned: true }, text)
    }

    pub fn unpin(self, context: &mut Context) -> Result<()> {
        let version = self.change(context, Store::unpin)?;
        let text = format_args!("Version {version} is not pinned, so retention may drop it.");
        context.out.outcome(&Done { version, pinned: false }, text)
    }

    fn change(
        &self,
        context: &mut Context,
        change: fn(&Store, &str, u64) -> Pending<()>,
    ) -> Result<u64> {
        let store = self.target.store.existing(context)?;
        self.target.latest(&store)?;
        change(&store, &self.target.key, self.number).wait()?;
        Ok(self.number)
    }
}
