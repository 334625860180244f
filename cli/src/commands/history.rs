use std::num::NonZeroUsize;

use anyhow::Result;
use indicatif::HumanBytes;
use playervault::admin::pages;
use playervault::{KeyInfo, Order, Paging, VersionQuery};
use serde::Serialize;

use super::PAGE_SIZE;
use crate::args::KeyArgs;
use crate::context::Context;
use crate::output::Row;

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
            let rows: Vec<_> = page?.iter().take(left).map(Listed::from).collect();
            left -= rows.len();
            Ok(rows)
        }))
    }
}

#[derive(Serialize)]
struct Listed {
    version: u64,
    time: String,
    causes: Vec<String>,
    deleted: bool,
    size: u64,
    pinned: bool,
    actor: Option<String>,
    reason: Option<String>,
}

impl From<&KeyInfo> for Listed {
    fn from(info: &KeyInfo) -> Self {
        Self {
            version: info.version(),
            time: info.updated().to_string(),
            causes: info.causes().iter().map(|cause| cause.to_string()).collect(),
            deleted: info.is_deleted(),
            size: info.size(),
            pinned: info.is_pinned(),
            actor: info.admin().map(|note| note.actor.clone()),
            reason: info.admin().and_then(|note| note.reason.clone()),
        }
    }
}

impl Row for Listed {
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
