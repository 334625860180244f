use anyhow::Result;
use playervault::admin::{PathRestore, Rewind};
use playervault::{Receipt, Store};
use serde::Serialize;

use crate::args::{KeyArgs, When, WriteArgs};
use crate::changes::{self, Changed};
use crate::context::Context;
use crate::escape::shell_word;
use crate::output::{count, note, progress};
use crate::restoring::{Choices, Extent, Preview, Restoration};
use crate::rewinding::{self, RewindArgs, Summary};
use crate::rows::kind_name;

#[derive(clap::Args)]
#[command(mut_group("when", |group| group.required(true)))]
pub struct Restore {
    #[command(flatten)]
    target: KeyArgs,
    #[command(flatten)]
    when: When,
    /// Bring back only this part, such as inventory; a player who is online stays
    #[arg(long, value_name = "P", conflicts_with_all = ["with_partners", "no_redeliver"])]
    path: Option<String>,
    /// With --path, deliver this later purchase, gift or refund again
    #[arg(long, value_name = "ID", requires = "path")]
    redeliver: Vec<String>,
    /// Go ahead across a trade and leave the partners as they are, which duplicates items
    #[arg(long, conflicts_with = "with_partners")]
    alone: bool,
    #[command(flatten)]
    rewind: RewindArgs,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct DryRun<'a> {
    version: u64,
    changes: &'a [Changed],
    /// The ids of what was delivered after that version.
    deliveries: Vec<&'a str>,
    #[serde(flatten)]
    effects: Option<Summary<'a>>,
}

impl Restore {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = self.write.signed(&self.target.store.existing(context)?)?;
        let at = self.when.echoed();
        let earlier = self.target.version(&store, at)?;
        let Self { path, redeliver, alone, rewind, .. } = &self;
        let choices = Choices { path: path.as_deref(), redeliver, alone: *alone, rewind };
        let restoration = Restoration::new(&store, &self.target.key, at, earlier, choices)?;
        let bar = progress("Reading", None);
        let preview = restoration.preview(|| bar.inc(1))?;
        drop(bar);

        let notes = self.notes(&restoration.extent, &preview);
        if self.rewind.dry_run {
            return self.report(context, earlier, &preview, notes);
        }
        changes::glimpse(&preview.changes).chain(notes).for_each(note);
        let has_partners = preview.effects.is_some_and(|effects| !effects.partners.is_empty());
        if self.rewind.with_partners && has_partners {
            self.write.confirm()?;
        }
        match &restoration.extent {
            Extent::Whole(rewind) => self.restore_whole(context, rewind, earlier),
            Extent::Part(path, restore) => {
                self.restore_part(context, &store, path, restore, earlier)
            }
        }
    }

    fn restore_whole(&self, context: &mut Context, rewind: &Rewind, earlier: u64) -> Result<()> {
        let done = rewinding::run(rewind)?;
        if let Some(version) = done.version {
            let partners = if self.alone { 0 } else { done.effects.partners.len() as u64 };
            let with = if partners > 0 {
                format!(", with {}", count(partners, "partner"))
            } else {
                String::new()
            };
            note(format_args!("Restored version {earlier} as version {version}{with}."));
            let undo = if partners > 0 {
                format!("--at {} --with-partners", done.undo)
            } else {
                format!("--version {}", version - 1)
            };
            self.target.suggest(context, "To undo", &format!("restore {undo}"));
            context.out.json(&version)?;
        }
        rewinding::report_failures(&done.failed)
    }

    fn restore_part(
        &self,
        context: &mut Context,
        store: &Store,
        path: &str,
        restore: &PathRestore,
        earlier: u64,
    ) -> Result<()> {
        let before = self.target.latest(store)?;
        let version = restore.run()?;
        if version == before {
            note(format_args!("{path:?} is as in version {earlier} already."));
        } else {
            note(format_args!("Restored {path:?} of version {earlier} as version {version}."));
            // Only a whole restore takes a delivery back.
            let part = if self.redeliver.is_empty() {
                format!(" --path={}", shell_word(path))
            } else {
                String::new()
            };
            self.target.suggest(
                context,
                "To undo",
                &format!("restore --version {}{part}", version - 1),
            );
        }
        context.out.json(&version)
    }

    fn notes(&self, extent: &Extent, preview: &Preview) -> Vec<String> {
        let Preview { side_effects, later, .. } = preview;
        if let Extent::Whole(_) = extent {
            let delivered = listed("Delivered to this key since then:", later);
            return side_effects.iter().cloned().chain(delivered).collect();
        }
        let (chosen, left): (Vec<_>, Vec<_>) =
            later.iter().cloned().partition(|receipt| self.redeliver.contains(&receipt.id));
        let not_again = "Delivered since then, and not again unless you give --redeliver ID:";
        listed("Delivered again:", &chosen).chain(listed(not_again, &left)).collect()
    }

    fn report(
        &self,
        context: &mut Context,
        version: u64,
        preview: &Preview,
        notes: Vec<String>,
    ) -> Result<()> {
        note(format_args!("Dry run: this would restore version {version}."));
        let report = DryRun {
            version,
            changes: &preview.changes,
            deliveries: preview.later.iter().map(|receipt| receipt.id.as_str()).collect(),
            effects: preview.effects.as_ref().map(|effects| self.rewind.summary(effects)),
        };
        context.out.report(&report, preview.changes.iter().map(Changed::to_string).chain(notes))
    }
}

fn listed<'a>(title: &str, receipts: &'a [Receipt]) -> impl Iterator<Item = String> + use<'a> {
    let lines = receipts.iter().map(|receipt| {
        let Receipt { id, kind, quantity, product, .. } = receipt;
        format!("  {} {id:?}: {quantity} of {product:?}", kind_name(*kind))
    });
    (!receipts.is_empty()).then(|| title.to_owned()).into_iter().chain(lines)
}
