use std::num::NonZeroUsize;

use anyhow::Result;
use indicatif::HumanBytes;
use playervault::admin::pages;
use playervault::{Order, Paging, VersionQuery};

use super::PAGE_SIZE;
use crate::args::KeyArgs;
use crate::context::Context;
use crate::output::Row;
use crate::rows::VersionRow;

#[derive(clap::Args)]
pub struct History {
    #[command(flatten)]
    target: KeyArgs,
    /// Only the newest N versions
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
}

impl History {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { target, limit } = self;
        let store = target.store.existing(context)?;
        // An unknown key is an error, not an empty list.
        target.latest(&store)?;

        let mut left = limit.map_or(usize::MAX, usize::from);
        let size = left.min(PAGE_SIZE);
        let versions = pages(Paging::first(size), |paging| {
            store.list_versions(&target.key, VersionQuery::new(Order::NewestFirst), paging)
        });
        context.out.list(versions.take(left.div_ceil(size)).map(|page| {
            let rows: Vec<_> = page?.iter().take(left).map(VersionRow::from).collect();
            left -= rows.len();
            Ok(rows)
        }))
    }
}

impl Row for VersionRow {
    const HEADER: &[&str] = &["VERSION", "TIME", "CAUSES", "SIZE", "PINNED", "ACTOR", "REASON"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.version.to_string(),
            self.time.clone(),
            self.causes.join(","),
            if self.deleted { "deleted".into() } else { HumanBytes(self.size).to_string() },
            if self.pinned { "yes".into() } else { String::new() },
            self.actor.clone().unwrap_or_default(),
            self.reason.clone().unwrap_or_default(),
        ]
    }
}
