use anyhow::Result;
use playervault::admin::{Partners, PathRestore, Rewind, later_deliveries};
use playervault::{At, Receipt, Store};
use serde::Serialize;

use super::receipts::kind_name;
use crate::args::{KeyArgs, When, WriteArgs};
use crate::changes::{self, Changed};
use crate::context::Context;
use crate::escape::shell_word;
use crate::output::{count, note};
use crate::rewinding::{self, RewindArgs, Summary};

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
struct Preview<'a> {
    version: u64,
    changes: Vec<Changed>,
    /// The ids of what was delivered after that version.
    deliveries: Vec<&'a str>,
    #[serde(flatten)]
    effects: Option<Summary<'a>>,
    #[serde(skip)]
    notes: Vec<String>,
}

impl Restore {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = self.write.signed(&self.target.store.existing(context)?)?;
        let at = self.when.echoed();
        let earlier = self.target.version(&store, at)?;
        let later = later_deliveries(&store, &self.target.key, At::Version(earlier))?;
        let deliveries = later.iter().map(|receipt| receipt.id.as_str()).collect();
        let preview = Preview {
            version: earlier,
            changes: Vec::new(),
            deliveries,
            effects: None,
            notes: Vec::new(),
        };
        match self.path.as_deref().filter(|path| !matches!(*path, "" | "/")) {
            Some(path) => self.restore_part(context, &store, path, preview, &later),
            None => self.restore_whole(context, &store, at, preview, &later),
        }
    }

    fn restore_whole(
        &self,
        context: &mut Context,
        store: &Store,
        at: At,
        preview: Preview<'_>,
        later: &[Receipt],
    ) -> Result<()> {
        let (key, earlier) = (&self.target.key, preview.version);
        let rewind = self.rewind.configure(Rewind::restore(store, key, at)?);
        let rewind = if self.alone { rewind.partners(Partners::Leave) } else { rewind };
        let effects = rewinding::preview(&rewind)?;
        let value = |at| store.read(key, at).wait().map(|record| record.map(|record| record.value));
        let changes = changes::between(value(At::Latest)?, value(At::Version(earlier))?);
        let notes = self
            .rewind
            .side_effects(&effects)
            .into_iter()
            .chain(listed("Delivered to this key since then:", later));
        let preview = Preview {
            changes,
            effects: Some(self.rewind.summary(&effects)),
            notes: notes.collect(),
            ..preview
        };
        if self.show(context, &preview)? == Next::Stop {
            return Ok(());
        }
        if self.rewind.with_partners && !effects.partners.is_empty() {
            self.write.confirm()?;
        }
        let done = rewinding::run(&rewind)?;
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
        preview: Preview<'_>,
        later: &[Receipt],
    ) -> Result<()> {
        let earlier = preview.version;
        let restore = PathRestore::new(store, &self.target.key, At::Version(earlier), path);
        let restore = self.redeliver.iter().fold(restore, PathRestore::redeliver);
        let restore = if self.alone { restore.alone() } else { restore };
        let (chosen, left): (Vec<_>, Vec<_>) =
            later.iter().cloned().partition(|receipt| self.redeliver.contains(&receipt.id));
        let notes = listed("Delivered again:", &chosen).chain(listed(
            "Delivered since then, and not again unless you give --redeliver ID:",
            &left,
        ));
        let preview =
            Preview { changes: changes::of(restore.preview()?), notes: notes.collect(), ..preview };
        if self.show(context, &preview)? == Next::Stop {
            return Ok(());
        }
        let before = self.target.latest(store)?;
        let version = restore.run()?;
        if version == before {
            note(format_args!("{path:?} is as in version {earlier} already."));
        } else {
            note(format_args!("Restored {path:?} of version {earlier} as version {version}."));
            // Only a whole restore takes a delivery back.
            let part = if chosen.is_empty() {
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

    fn show(&self, context: &mut Context, preview: &Preview<'_>) -> Result<Next> {
        if !self.rewind.dry_run {
            changes::glimpse(&preview.changes).for_each(note);
            preview.notes.iter().for_each(note);
            return Ok(Next::Write);
        }
        note(format_args!("Dry run: this would restore version {}.", preview.version));
        let lines =
            preview.changes.iter().map(Changed::to_string).chain(preview.notes.iter().cloned());
        context.out.report(preview, lines)?;
        Ok(Next::Stop)
    }
}

#[derive(PartialEq)]
enum Next {
    Write,
    Stop,
}

fn listed<'a>(title: &str, receipts: &'a [Receipt]) -> impl Iterator<Item = String> + use<'a> {
    let lines = receipts.iter().map(|receipt| {
        let Receipt { id, kind, quantity, product, .. } = receipt;
        format!("  {} {id:?}: {quantity} of {product:?}", kind_name(*kind))
    });
    (!receipts.is_empty()).then(|| title.to_owned()).into_iter().chain(lines)
}
