//! What `restore` and `rollback` share.

use anyhow::{Result, bail};
use clap::Args;
use playervault::Error;
use playervault::admin::{Effects, KeyName, Partners, Rewind, Rewound, Stage};
use serde::Serialize;

use crate::output::{count, note, progress};

/// How many partners are named in text.
const NAMED: usize = 20;

#[derive(Args)]
pub struct RewindArgs {
    /// Also take back the keys that were traded with since, and their own partners
    #[arg(long)]
    pub with_partners: bool,
    /// Do not deliver later purchases and gifts again
    #[arg(long)]
    pub no_redeliver: bool,
    /// Show what would happen, but write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    moment: String,
    restored: u64,
    removed: u64,
    thinned: u64,
    redelivered: u64,
    cancelled_gifts: u64,
    traded_with_erased: u64,
    sessions: u64,
    partners: &'a [KeyName],
}

impl RewindArgs {
    pub fn configure(&self, rewind: Rewind) -> Rewind {
        let rewind = if self.with_partners { rewind.partners(Partners::Include) } else { rewind };
        if self.no_redeliver { rewind.without_redelivery() } else { rewind }
    }

    pub fn summary<'a>(&self, effects: &'a Effects) -> Summary<'a> {
        let Effects {
            moment,
            restored,
            removed,
            thinned,
            cancelled_gifts,
            traded_with_erased,
            sessions,
            ..
        } = *effects;
        let redelivered = if self.no_redeliver { 0 } else { effects.deliveries };
        let (moment, partners) = (moment.to_string(), &effects.partners);
        Summary {
            moment,
            restored,
            removed,
            thinned,
            redelivered,
            cancelled_gifts,
            traded_with_erased,
            sessions,
            partners,
        }
    }

    /// All that the operator should know besides which keys change.
    pub fn side_effects(&self, effects: &Effects) -> Vec<String> {
        let redelivery =
            if self.no_redeliver { "do not come again" } else { "come again at the next load" };
        let partners = if self.with_partners { "go back too" } else { "keep what they were given" };
        let counted = [
            (
                effects.thinned,
                "Keys whose exact version was thinned, and which get the nearest before it".into(),
            ),
            (effects.deliveries, format!("Later purchases and gifts, which {redelivery}")),
            (
                effects.cancelled_gifts,
                "Gifts that are cancelled, as their senders get the payment back".into(),
            ),
            (
                effects.traded_with_erased,
                "Keys that have traded with erased users, who cannot go back".into(),
            ),
            (effects.sessions, "Keys in use, whose servers are asked to save and let go".into()),
            (effects.partners.len() as u64, format!("Partners in later trades, which {partners}")),
        ];
        let lines = counted.into_iter().filter(|(number, _)| *number > 0);
        let names = effects.partners.iter().take(NAMED).map(|name| format!("  {name}"));
        lines.map(|(number, what)| format!("{what}: {number}")).chain(names).collect()
    }
}

pub fn preview(rewind: &Rewind) -> Result<Effects> {
    let bar = progress("Reading", None);
    Ok(rewind.preview(|| bar.inc(1))?)
}

pub fn run(rewind: &Rewind) -> Result<Rewound> {
    let (reading, mut writing) = (progress("Reading", None), None);
    Ok(rewind.run(|stage| match stage {
        Stage::Reading => reading.inc(1),
        Stage::Writing { of } => {
            let start = || {
                reading.finish_and_clear();
                progress("Writing", Some(of))
            };
            writing.get_or_insert_with(start).inc(1);
        }
        _ => {}
    })?)
}

pub fn report_failures(failed: &[Error]) -> Result<()> {
    failed.iter().for_each(|error| note(format_args!("Failed: {error}")));
    if !failed.is_empty() {
        bail!("{} could not be brought back; all others were", count(failed.len() as u64, "key"));
    }
    Ok(())
}
