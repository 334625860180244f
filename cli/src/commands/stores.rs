use anyhow::Result;
use indicatif::HumanBytes;
use playervault::Paging;
use playervault::admin::pages;

use super::PAGE_SIZE;
use crate::context::Context;
use crate::output::Row;
use crate::rows::StoreRow;

pub fn run(context: &mut Context) -> Result<()> {
    let vault = context.vault()?;
    let stores = pages(Paging::first(PAGE_SIZE), |paging| vault.list_stores("", paging));
    context.out.list(stores.map(|page| Ok(page?.into_iter().map(StoreRow::from).collect())))
}

impl Row for StoreRow {
    const HEADER: &[&str] = &["STORE", "KEYS", "DELETED", "SIZE", "UPDATED"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.store.clone(),
            self.keys.to_string(),
            self.deleted_keys.to_string(),
            HumanBytes(self.size).to_string(),
            self.updated.clone(),
        ]
    }
}
