//! Deleting a store and bringing it back, for both the API and the console. These calls block.

use playervault::admin::{self, Undeleted};
use playervault::{AdminNote, StoreInfo, Vault};

use super::audit::logged;
use super::http::Refusal;
use crate::store_lookup::find_store;

/// Returns the store as it was, and how many keys went. One that is deleted already stays so.
pub fn delete(vault: &Vault, name: &str, note: &AdminNote) -> Result<(StoreInfo, u64), Refusal> {
    logged(note, &format!("delete store {name:?}"), || {
        let info = existing(vault, name)?;
        if vault.deleted_stores().wait()?.contains_key(name) {
            return Ok((info, 0));
        }
        let keys = admin::delete_store(&vault.store(name)?.as_admin(note.clone())?, || ())?.keys;
        tracing::info!(store = name, keys, "a store was deleted");
        Ok((info, keys))
    })
}

pub fn undelete(
    vault: &Vault,
    name: &str,
    note: &AdminNote,
) -> Result<(StoreInfo, Undeleted), Refusal> {
    logged(note, &format!("undelete store {name:?}"), || {
        let info = existing(vault, name)?;
        let done = admin::undelete_store(&vault.store(name)?.as_admin(note.clone())?, || ())?;
        done.failed.iter().for_each(|error| tracing::warn!(%error, "a key was not undeleted"));
        tracing::info!(store = name, keys = done.keys, "a store was undeleted");
        Ok((info, done))
    })
}

fn existing(vault: &Vault, name: &str) -> Result<StoreInfo, Refusal> {
    let missing = || Refusal::not_found(format_args!("there is no store {name:?}"));
    find_store(vault, name)?.ok_or_else(missing)
}
