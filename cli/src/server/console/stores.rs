//! Stores, their keys, and the search for a player.

use playervault::{KeyQuery, ListedKey, Paging, Pending, Player, Store, admin};
use serde_json::{Value, json};

use super::call::{Answer, Call, listing};
use crate::api_keys::KeyRole;
use crate::args::user_id;
use crate::rows::{KeyRow, StoreRow};
use crate::server::http::{Code, Refusal};

const PAGE: usize = 100;
/// For each store and each reading of the text.
const HITS: usize = 20;

pub fn list(call: &Call) -> Answer {
    let (vault, prefix) = (&call.app.vault, call.query.text("prefix").unwrap_or_default());
    let deleted = vault.deleted_stores().wait()?;
    Ok(listing(vault.list_stores(prefix, call.paging(PAGE)).wait()?, |store| {
        let until = deleted.get(&store.name).map(ToString::to_string);
        let mut row = json!(StoreRow::from(store));
        row["deleted_until"] = json!(until);
        Some(row)
    }))
}

pub fn delete(call: &Call) -> Answer {
    call.caller.require(KeyRole::Admin)?;
    Ok(json!({"keys": admin::delete_store(&call.signed_store()?, || ())?.keys, "failed": []}))
}

pub fn undelete(call: &Call) -> Answer {
    call.caller.require(KeyRole::Admin)?;
    let done = admin::undelete_store(&call.signed_store()?, || ())?;
    let failed = Vec::from_iter(done.failed.iter().map(ToString::to_string));
    Ok(json!({"keys": done.keys, "failed": failed}))
}

pub fn keys(call: &Call) -> Answer {
    let (store, prefix) = (call.store()?, call.query.text("prefix"));
    let query = match (prefix, call.query.text("scope")) {
        // A prefix in every scope would walk through all the store's keys.
        (None, None) => KeyQuery::default().in_all_scopes(),
        _ => KeyQuery::prefix(prefix.unwrap_or_default()),
    };
    let query = if call.query.flag("deleted")? { query.with_deleted() } else { query };
    let page = store.list_keys(query, call.paging(PAGE)).wait()?;
    Ok(listing(page, |key| Some(row(&store, key))))
}

/// Reads the text as a user's id and as the start of a key, in a page of stores.
pub fn search(call: &Call) -> Answer {
    let (vault, text) = (&call.app.vault, call.query.required("text", Code::Unknown)?);
    let main_key = user_id(text).ok().map(|id| Player::from(id).key());
    let mut stores = vault.list_stores("", call.paging(PAGE)).wait()?;
    let (mut of_the_user, mut by_prefix) = (Vec::new(), Vec::new());
    for info in stores.items.drain(..) {
        let store = vault.store(&info.name)?;
        let starting = |prefix: &str, most| {
            store.list_keys(KeyQuery::prefix(prefix).with_deleted(), Paging::first(most))
        };
        if let Some(key) = &main_key {
            let main = found(&store, starting(key, 1))?.filter(|row| row["key"] == **key);
            of_the_user.extend(main.chain(found(&store, starting(&format!("{key}/"), HITS))?));
        }
        by_prefix.extend(found(&store, starting(text, HITS))?);
    }
    by_prefix.retain(|row| !of_the_user.contains(row));
    of_the_user.append(&mut by_prefix);
    Ok(json!({"items": of_the_user, "next": stores.next.as_ref().and_then(Paging::cursor)}))
}

fn found(
    store: &Store,
    keys: Pending<playervault::Page<ListedKey>>,
) -> Result<impl Iterator<Item = Value>, Refusal> {
    Ok(keys.wait()?.items.into_iter().map(|key| row(store, key)))
}

fn row(store: &Store, key: ListedKey) -> Value {
    let scope = key.scope.clone();
    let mut row = json!(KeyRow::from(key));
    (row["store"], row["scope"]) = (store.name().into(), scope.into());
    row
}
