use anyhow::Result;
use playervault::admin::{Effects, Rewind};
use serde::Serialize;

use crate::args::{ManyArgs, WriteArgs};
use crate::context::Context;
use crate::output::{count, note};
use crate::rewinding::{self, RewindArgs, Summary};
use crate::time::Moment;

#[derive(clap::Args)]
pub struct Rollback {
    #[command(flatten)]
    keys: ManyArgs,
    /// The moment to go back to: RFC 3339, a local "2027-01-02 14:30", or "2h ago"
    #[arg(long, value_name = "TIME")]
    at: Moment,
    #[command(flatten)]
    rewind: RewindArgs,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    effects: Summary<'a>,
    /// A rollback to this moment undoes it.
    undo: Option<String>,
    failed: Vec<String>,
}

impl Rollback {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let records = self.keys.existing(context, &self.write)?;
        let moment = self.at.echoed();
        let rewind = self.rewind.configure(Rewind::rollback(records, moment));
        if self.rewind.dry_run {
            let effects = rewinding::preview(&rewind)?;
            let report =
                Report { effects: self.rewind.summary(&effects), undo: None, failed: Vec::new() };
            return context
                .out
                .report(&report, self.describe("Dry run, nothing written. Back to", &effects));
        }
        if !self.write.yes {
            self.describe("About to go back to", &rewinding::preview(&rewind)?).for_each(note);
            self.write.confirm()?;
        }
        let flags = [
            (self.rewind.with_partners, " --with-partners"),
            (self.rewind.no_redeliver, " --no-redeliver"),
        ];
        let flags: String =
            flags.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag).collect();
        let purpose = "If this is interrupted, the keys stay closed. To finish it then";
        self.keys.suggest(context, purpose, &format!("rollback --at {moment}{flags}"));
        let done = rewinding::run(&rewind)?;
        let failed = done.failed.iter().map(ToString::to_string).collect();
        let report = Report {
            effects: self.rewind.summary(&done.effects),
            undo: Some(done.undo.to_string()),
            failed,
        };
        // First, so that it is shown even if nobody reads the output.
        self.keys.note_undo(context, done.undo, !done.effects.partners.is_empty());
        context.out.report(&report, self.describe("Went back to", &done.effects))?;
        rewinding::report_failures(&done.failed)
    }

    fn describe(&self, lead: &str, effects: &Effects) -> impl Iterator<Item = String> + use<> {
        let Effects { moment, restored, removed, .. } = *effects;
        let first =
            format!("{lead} {moment}: {} restored, {removed} removed.", count(restored, "key"));
        [first].into_iter().chain(self.rewind.side_effects(effects))
    }
}
