use anyhow::Result;
use playervault::admin::pages;
use playervault::{KeyQuery, Paging};

use super::PAGE_SIZE;
use crate::args::StoreArgs;
use crate::context::Context;
use crate::output::Format;
use crate::rows::KeyRow;

#[derive(clap::Args)]
pub struct Keys {
    #[command(flatten)]
    store: StoreArgs,
    /// Only the keys that start with this
    #[arg(long, value_name = "P")]
    prefix: Option<String>,
    /// Removed keys too
    #[arg(long)]
    deleted: bool,
}

impl Keys {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = self.store.existing(context)?;
        let query = KeyQuery::prefix(self.prefix.unwrap_or_default());
        let query = if self.deleted { query.with_deleted() } else { query };
        let out = &mut context.out;
        for page in pages(Paging::first(PAGE_SIZE), |paging| store.list_keys(query.clone(), paging))
        {
            for row in page?.into_iter().map(KeyRow::from) {
                match out.format {
                    Format::Text if row.deleted => out.line(&format!("{}  (deleted)", row.key)),
                    Format::Text => out.line(&row.key),
                    Format::Json => out.json(&row),
                }?;
            }
        }
        Ok(())
    }
}
