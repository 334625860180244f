use std::io;
use std::path::PathBuf;

use anyhow::Result;
use playervault::admin::{self, Existing, Tally};
use playervault::{Limits, Vault};

use crate::args::{StoreArgs, WriteArgs};
use crate::context::Context;
use crate::output::{Format, note, progress};

#[derive(clap::Args)]
#[command(mut_arg("scope", |arg| arg.help("The scope for records that name none")))]
pub struct Import {
    #[command(flatten)]
    store: StoreArgs,
    /// A file of records, a folder of <key>.json files, or - for standard input
    path: PathBuf,
    /// Replace keys that already hold a value; without this they are left alone
    #[arg(long)]
    overwrite: bool,
    /// Check everything and show what would happen, but write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteArgs,
}

impl Import {
    pub fn run(self, context: &mut Context) -> Result<()> {
        // Before the vault is opened, so that slow input does not keep it open.
        let mut import = self.read()?;
        let existing = if self.overwrite { Existing::Overwrite } else { Existing::Skip };
        let store_in = |vault: Vault| self.write.signed(&self.store.in_vault(&vault)?);
        let records = Some(import.records());

        let store = store_in(context.vault_or_stand_in()?)?;
        let planned = import.preview(&store, existing, counter("Checking", records))?;
        if import.ignored_files() > 0 {
            note(format_args!("Ignored, as they are not .json files: {}", import.ignored_files()));
        }
        if planned.unmatched_receipts > 0 {
            note(format_args!(
                "Receipts under \"delivered\" that this vault does not have for their record: {}",
                planned.unmatched_receipts
            ));
        }

        if planned.superseded > 0 {
            note(format_args!(
                "{} of these players have been saved again since. That later progress will be replaced, and its purchases delivered again.",
                planned.superseded
            ));
        }
        if self.dry_run {
            return self.report(context, "Dry run, nothing written to", planned);
        }
        if planned.written() == 0 {
            return self.report(context, "Nothing to write to", planned);
        }

        if context.has_stand_in() {
            note(format_args!("This creates the vault {}.", context.location));
        }
        note(self.summary("About to import into", planned));
        self.write.confirm()?;
        let store = store_in(context.create()?)?;
        let done = import.run(&store, existing, counter("Writing", records))?;
        self.report(context, "Imported into", done)
    }

    fn read(&self) -> playervault::Result<admin::Import> {
        let (limits, count) = (Limits::default(), counter("Reading", None));
        if self.path.as_os_str() == "-" {
            admin::Import::from_text("standard input", io::stdin().lock(), limits, count)
        } else {
            admin::Import::from_path(&self.path, limits, count)
        }
    }

    fn summary(&self, lead: &str, Tally { created, replaced, skipped, .. }: Tally) -> String {
        let store = &self.store.store;
        format!("{lead} store {store:?}: {created} new, {replaced} replaced, {skipped} skipped.")
    }

    fn report(&self, context: &mut Context, lead: &str, tally: Tally) -> Result<()> {
        if tally.skipped > 0 {
            note(
                "Keys that already exist are skipped and keep their values; --overwrite replaces them.",
            );
        }
        match context.out.format {
            Format::Json => context.out.json(&tally),
            Format::Text => context.out.line(&self.summary(lead, tally)),
        }
    }
}

fn counter(doing: &'static str, total: Option<u64>) -> impl FnMut() {
    let bar = progress(doing, total);
    move || bar.inc(1)
}
