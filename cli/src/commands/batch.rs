use std::io::{self, IsTerminal};
use std::num::NonZeroU32;

use anyhow::{Result, bail};
use playervault::admin::{self, BatchReport, KeyName};
use serde::Serialize;

use crate::args::{ManyArgs, WriteArgs};
use crate::changes::{self, Changed};
use crate::context::Context;
use crate::jq::Filter;
use crate::output::{count, note, progress};

#[derive(clap::Args)]
#[command(mut_arg("store", |arg| arg.required(true).help("The store's name")))]
pub struct Batch {
    #[command(flatten)]
    keys: ManyArgs,
    /// Gives each record's new value, as in '.coins = 0'; without a result it stays as it is
    #[arg(long, value_name = "FILTER", value_parser = Filter::parse, allow_hyphen_values = true)]
    jq: Filter,
    /// At most this many keys a second
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
    /// Do not resume an unfinished run of this filter, but change its keys again
    #[arg(long)]
    restart: bool,
    /// Go on with an unfinished batch that had another filter, and skip the keys that it has changed
    #[arg(long, conflicts_with = "restart")]
    resume: bool,
    /// Show what would happen, with sample changes, but write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    changed: u64,
    unchanged: u64,
    done_before: u64,
    failed: Vec<Failure<'a>>,
    samples: Vec<Sample<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    #[serde(flatten)]
    key: &'a KeyName,
    error: String,
}

#[derive(Serialize)]
struct Sample<'a> {
    #[serde(flatten)]
    key: &'a KeyName,
    changes: Vec<Changed>,
}

impl Batch {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (records, filter) = (self.keys.existing(context, &self.write)?, self.jq.compile()?);
        // Counting takes a pass over the keys, and only a terminal shows the bar.
        let total = io::stderr().is_terminal().then(|| records.count()).transpose()?;
        let batch = admin::Batch::new(records, self.jq.text());
        let batch = self.rate.into_iter().fold(batch, admin::Batch::rate);
        let batch = if self.restart { batch.restart() } else { batch };
        let batch = if self.resume { batch.resume() } else { batch };
        if self.dry_run || !self.write.yes {
            let bar = progress("Trying", total);
            let planned = batch.preview(|edit| filter.apply(edit), || bar.inc(1))?;
            drop(bar);
            note_unfinished(&planned);
            if self.dry_run {
                return print(context, "Dry run, nothing written", &planned);
            }
            Report::from(&planned).describe("About to run the batch").for_each(note);
            self.write.confirm()?;
        }
        let bar = progress("Changing", total);
        let done = batch.run(|edit| filter.apply(edit), || bar.inc(1))?;
        drop(bar);
        note_unfinished(&done);
        if done.changed + done.done_before > 0 {
            self.keys.note_undo(context, done.began, false);
        }
        print(context, "Ran the batch", &done)?;
        if !done.failed.is_empty() {
            context.out.flush()?;
            let keys = count(done.failed.len() as u64, "key");
            bail!(
                "{keys} failed; the same command tries again, and changes no key twice. \
                 With a corrected filter, add --resume"
            );
        }
        Ok(())
    }
}

fn note_unfinished(report: &BatchReport) {
    if let Some(began) = report.beside {
        note(format_args!(
            "Another batch in this store, of {began}, is unfinished. Only --resume skips the keys that it has changed."
        ));
    }
}

fn print(context: &mut Context, lead: &str, report: &BatchReport) -> Result<()> {
    let report = Report::from(report);
    context.out.report(&report, report.describe(lead))
}

impl Report<'_> {
    fn describe(&self, lead: &str) -> impl Iterator<Item = String> {
        let Self { changed, unchanged, done_before, failed, samples } = self;
        let samples = samples.iter().flat_map(|Sample { key, changes }| {
            [format!("{key}:")]
                .into_iter()
                .chain(changes::glimpse(changes).map(|line| format!("  {line}")))
        });
        let earlier = if *done_before > 0 {
            format!(" An unfinished run has changed {done_before} more.")
        } else {
            String::new()
        };
        let summary = format!(
            "{lead}: {changed} changed, {unchanged} unchanged, {} failed.{earlier}",
            failed.len()
        );
        samples
            .chain(failed.iter().map(|Failure { key, error }| format!("Failed: {key}: {error}")))
            .chain([summary])
    }
}

impl<'a> From<&'a BatchReport> for Report<'a> {
    fn from(report: &'a BatchReport) -> Self {
        Self {
            changed: report.changed,
            unchanged: report.unchanged,
            done_before: report.done_before,
            failed: report
                .failed
                .iter()
                .map(|(key, error)| Failure { key, error: error.to_string() })
                .collect(),
            samples: report
                .samples
                .iter()
                .map(|(key, patch)| Sample { key, changes: changes::of(patch.clone()) })
                .collect(),
        }
    }
}
