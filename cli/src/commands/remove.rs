use anyhow::Result;
use playervault::admin;
use serde::Serialize;

use crate::args::{KeyArgs, ManyArgs, StoreArgs, WriteArgs};
use crate::context::Context;
use crate::output::{count, note, progress};

#[derive(clap::Args)]
pub struct Remove {
    #[command(flatten)]
    store: StoreArgs,
    /// The key
    #[arg(required_unless_present = "prefix")]
    key: Option<String>,
    /// All keys that start with this; those in use are asked to save and let go
    #[arg(long, value_name = "P", conflicts_with = "key")]
    prefix: Option<String>,
    /// Count the keys, but remove nothing
    #[arg(long, requires = "prefix", conflicts_with = "key")]
    dry_run: bool,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
pub struct Done {
    pub removed: u64,
}

impl Remove {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { store, key, prefix, dry_run, write } = self;
        let Some(key) = key else {
            let keys = ManyArgs { store: Some(store.store), scope: Some(store.scope), prefix };
            return remove_many(context, &keys, dry_run, &write);
        };
        let target = KeyArgs { store, key };
        let store = write.signed(&target.store.existing(context)?)?;
        let version = store.remove(&target.key).wait()?;
        let version = version.ok_or_else(|| target.not_found("the key holds no value"))?;
        note(format_args!("Removed the key in version {version}."));
        target.suggest(context, "To undo", &format!("restore --version {}", version - 1));
        context.out.json(&version)
    }
}

fn remove_many(
    context: &mut Context,
    keys: &ManyArgs,
    dry_run: bool,
    write: &WriteArgs,
) -> Result<()> {
    let records = keys.existing(context, write)?;
    let removed = records.count()?;
    if dry_run {
        let text = format_args!("Dry run: this would remove {}.", count(removed, "key"));
        return context.out.outcome(&Done { removed }, text);
    }
    note(format_args!("About to remove {}.", count(removed, "key")));
    write.confirm()?;
    let bar = progress("Removing", Some(removed));
    let done = admin::remove(&records, || bar.inc(1))?;
    drop(bar);
    keys.note_undo(context, done.undo, false);
    context
        .out
        .outcome(&Done { removed: done.keys }, format_args!("Removed {}.", count(done.keys, "key")))
}
