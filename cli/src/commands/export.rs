use std::io::{self, IsTerminal};

use anyhow::Result;
use indicatif::ProgressBar;
use playervault::admin::export;

use crate::context::Context;
use crate::output::progress;
use crate::passwords::store_name;

#[derive(clap::Args)]
pub struct Export {
    /// The store's name
    #[arg(value_parser = store_name)]
    store: String,
}

impl Export {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let store = context.vault()?.store(&self.store)?;
        let keys = context.store_info(&self.store)?.keys;
        // A bar would be drawn among the records.
        let bar = if io::stdout().is_terminal() {
            ProgressBar::hidden()
        } else {
            progress("Exporting", Some(keys))
        };
        bar.wrap_iter(export(&store)).try_for_each(|record| context.out.json(&record?))
    }
}
