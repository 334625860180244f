//! One data store, by its exact name.

use playervault::{Paging, Result, StoreInfo, Vault};

/// `None` if nothing was ever written to it.
pub fn find_store(vault: &Vault, name: &str) -> Result<Option<StoreInfo>> {
    let first = vault.list_stores(name, Paging::first(1)).wait()?.items.pop();
    Ok(first.filter(|store| store.name == name))
}
