use anyhow::Result;
use playervault::admin::pages;
use playervault::{KeyQuery, ListedKey, Paging};
use serde::Serialize;

use super::PAGE_SIZE;
use crate::args::StoreArgs;
use crate::context::Context;
use crate::output::Format;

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

#[derive(Serialize)]
struct Listed {
    key: String,
    version: u64,
    time: String,
    deleted: bool,
    size: u64,
}

impl Keys {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = self.store.existing(context)?;
        let query = KeyQuery::prefix(self.prefix.unwrap_or_default());
        let query = if self.deleted { query.with_deleted() } else { query };
        let out = &mut context.out;
        for page in pages(Paging::first(PAGE_SIZE), |paging| store.list_keys(query.clone(), paging))
        {
            for ListedKey { key, info, .. } in page? {
                match out.format {
                    Format::Text if info.is_deleted() => out.line(&format!("{key}  (deleted)")),
                    Format::Text => out.line(&key),
                    Format::Json => out.json(&Listed {
                        key,
                        version: info.version(),
                        time: info.updated().to_string(),
                        deleted: info.is_deleted(),
                        size: info.size(),
                    }),
                }?;
            }
        }
        Ok(())
    }
}
