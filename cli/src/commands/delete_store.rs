use anyhow::Result;
use playervault::admin;
use serde::Serialize;

use super::remove::Done;
use crate::args::{WriteArgs, spell};
use crate::context::Context;

use crate::output::{count, note, progress};
use crate::passwords::store_name;
use crate::rewinding::report_failures;

#[derive(clap::Args)]
pub struct DeleteStore {
    /// The store's name
    #[arg(value_parser = store_name)]
    store: String,
    /// Count the keys, but delete nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(clap::Args)]
pub struct UndeleteStore {
    /// The store's name
    #[arg(value_parser = store_name)]
    store: String,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct Undone {
    restored: u64,
}

impl DeleteStore {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (name, removed) = (&self.store, context.store_info(&self.store)?.keys);
        let what = format!("store {name:?}, with {}", count(removed, "key"));
        if self.dry_run {
            return context
                .out
                .outcome(&Done { removed }, format_args!("Dry run: this would delete {what}."));
        }
        note(format_args!(
            "About to delete {what}. Its sessions end, and it takes no writes for 30 days."
        ));
        self.write.confirm()?;
        let (store, bar) = (
            self.write.signed(&context.vault()?.store(name)?)?,
            progress("Removing", Some(removed)),
        );
        let removed = admin::delete_store(&store, || bar.inc(1))?.keys;
        drop(bar);
        context.invocation.suggest("To undo within 30 days", spell("undelete-store", [], &[name]));
        context.out.outcome(
            &Done { removed },
            format_args!("Deleted store {name:?}, with {}.", count(removed, "key")),
        )
    }
}

impl UndeleteStore {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (store, bar) = (
            self.write.signed(&context.vault()?.store(&self.store)?)?,
            progress("Restoring", None),
        );
        let done = admin::undelete_store(&store, || bar.inc(1))?;
        drop(bar);
        let text =
            format_args!("Store {:?} is back, with {}.", self.store, count(done.keys, "key"));
        context.out.outcome(&Undone { restored: done.keys }, text)?;
        report_failures(&done.failed)
    }
}
