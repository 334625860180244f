use anyhow::Result;
use playervault::admin::pages;
use playervault::{GLOBAL_SCOPE, Order, Paging, VersionQuery};

use super::PAGE_SIZE;
use crate::args::KeyArgs;
use crate::context::Context;
use crate::output::Row;
use crate::rows::{Partner, TradeRow};

#[derive(clap::Args)]
pub struct Trades {
    #[command(flatten)]
    target: KeyArgs,
}

impl Trades {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = self.target.store.existing(context)?;
        self.target.latest(&store)?;
        let versions = pages(Paging::first(PAGE_SIZE), |paging| {
            store.list_versions(&self.target.key, VersionQuery::new(Order::NewestFirst), paging)
        });
        context.out.list(versions.map(|page| Ok(page?.iter().filter_map(TradeRow::of).collect())))
    }
}

impl Row for TradeRow {
    const HEADER: &[&str] = &["VERSION", "TIME", "CAUSES", "ID", "WITH"];

    fn cells(&self) -> Vec<String> {
        let partners = self.partners.iter().map(|partner| match partner {
            Some(Partner { store, scope, key }) if scope == GLOBAL_SCOPE => {
                format!("{store} {key}")
            }
            Some(Partner { store, scope, key }) => format!("{store} ({scope}) {key}"),
            None => "(erased)".into(),
        });
        let with: Vec<_> = partners.chain(self.gifts.iter().cloned()).collect();
        vec![
            self.version.to_string(),
            self.time.clone(),
            self.causes.join(","),
            self.id.clone().unwrap_or_default(),
            with.join(", "),
        ]
    }
}
