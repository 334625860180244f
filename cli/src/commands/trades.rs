use anyhow::Result;
use playervault::admin::pages;
use playervault::{GLOBAL_SCOPE, KeyInfo, Order, Paging, VersionQuery};
use serde::Serialize;

use super::PAGE_SIZE;
use crate::args::KeyArgs;
use crate::context::Context;
use crate::output::Row;

#[derive(clap::Args)]
pub struct Trades {
    #[command(flatten)]
    target: KeyArgs,
}

#[derive(Serialize)]
struct Listed {
    version: u64,
    time: String,
    causes: Vec<String>,
    /// A transform of several keys and a restore with partners have none.
    id: Option<String>,
    /// `None` for one that has been erased.
    partners: Vec<Option<Partner>>,
    gifts: Vec<String>,
}

#[derive(Serialize)]
struct Partner {
    store: String,
    scope: String,
    key: String,
}

impl Trades {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = self.target.store.existing(context)?;
        self.target.latest(&store)?;
        let versions = pages(Paging::first(PAGE_SIZE), |paging| {
            store.list_versions(&self.target.key, VersionQuery::new(Order::NewestFirst), paging)
        });
        let is_traded =
            |info: &&KeyInfo| info.linked().next().is_some() || !info.gifts().is_empty();
        context.out.list(
            versions.map(|page| Ok(page?.iter().filter(is_traded).map(Listed::from).collect())),
        )
    }
}

impl From<&KeyInfo> for Listed {
    fn from(info: &KeyInfo) -> Self {
        let partner = |(store, scope, key): (&str, &str, &str)| Partner {
            store: store.into(),
            scope: scope.into(),
            key: key.into(),
        };
        Self {
            version: info.version(),
            time: info.updated().to_string(),
            causes: info.causes().iter().map(|cause| cause.to_string()).collect(),
            id: info.trade().map(|id| id.to_string()),
            partners: info.linked().map(|key| key.map(partner)).collect(),
            gifts: info.gifts().into(),
        }
    }
}

impl Row for Listed {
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
