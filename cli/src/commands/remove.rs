use anyhow::Result;

use crate::args::{KeyArgs, WriteArgs};
use crate::context::Context;
use crate::output::note;

#[derive(clap::Args)]
pub struct Remove {
    #[command(flatten)]
    target: KeyArgs,
    #[command(flatten)]
    write: WriteArgs,
}

impl Remove {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { target, write } = self;
        let store = write.signed(&target.store.existing(context)?)?;
        let version = store.remove(&target.key).wait()?;
        let version = version.ok_or_else(|| target.not_found("the key holds no value"))?;
        note(format_args!("Removed the key in version {version}."));
        target.note_undo(context, version);
        context.out.json(&version)
    }
}
