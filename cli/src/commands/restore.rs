use anyhow::Result;
use playervault::At;

use crate::args::{KeyArgs, When, WriteArgs};
use crate::context::Context;
use crate::output::note;

#[derive(clap::Args)]
#[command(mut_group("when", |group| group.required(true)))]
pub struct Restore {
    #[command(flatten)]
    target: KeyArgs,
    #[command(flatten)]
    when: When,
    /// Bring back only this part, such as inventory
    #[arg(long, value_name = "P")]
    path: Option<String>,
    #[command(flatten)]
    write: WriteArgs,
}

impl Restore {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { target, when, path, write } = self;
        let store = write.signed(&target.store.existing(context)?)?;
        let earlier = target.version(&store, when.echoed())?;
        let (request, part) = match path {
            Some(path) => (
                store.restore_path(&target.key, At::Version(earlier), &path),
                format!("{path:?} of "),
            ),
            None => (store.restore(&target.key, At::Version(earlier)), String::new()),
        };
        let version = request.wait()?;
        note(format_args!("Restored {part}version {earlier} as version {version}."));
        target.note_undo(context, version);
        context.out.json(&version)
    }
}
