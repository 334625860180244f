use anyhow::Result;
use indicatif::HumanBytes;
use playervault::admin::pages;
use playervault::{Paging, StoreInfo};
use serde::Serialize;

use super::PAGE_SIZE;
use crate::context::Context;
use crate::output::Row;

pub fn run(context: &mut Context) -> Result<()> {
    let vault = context.vault()?;
    let stores = pages(Paging::first(PAGE_SIZE), |paging| vault.list_stores("", paging));
    context.out.list(stores.map(|page| Ok(page?.into_iter().map(Listed::from).collect())))
}

#[derive(Serialize)]
struct Listed {
    store: String,
    keys: u64,
    deleted_keys: u64,
    size: u64,
    created: String,
    updated: String,
}

impl From<StoreInfo> for Listed {
    fn from(info: StoreInfo) -> Self {
        Self {
            store: info.name,
            keys: info.keys,
            deleted_keys: info.deleted_keys,
            size: info.bytes,
            created: info.created.to_string(),
            updated: info.updated.to_string(),
        }
    }
}

impl Row for Listed {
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
