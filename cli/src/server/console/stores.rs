//! Stores, their keys, and the search for a player.

use playervault::{KeyQuery, ListedKey, Paging, Pending, Player, Store};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::call::{Answer, Call, listing};
use crate::api_keys::KeyRole;
use crate::args::user_id;
use crate::rows::{KeyRow, StoreRow};
use crate::server::http::{Code, Refusal};
use crate::server::key_search::KeySearch;
use crate::server::store_deletion;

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
    let (_, keys) = store_deletion::delete(&call.app.vault, call.store()?.name(), &call.note()?)?;
    Ok(json!({"keys": keys, "failed": []}))
}

pub fn undelete(call: &Call) -> Answer {
    call.caller.require(KeyRole::Admin)?;
    let (_, done) = store_deletion::undelete(&call.app.vault, call.store()?.name(), &call.note()?)?;
    let failed = Vec::from_iter(done.failed.iter().map(ToString::to_string));
    Ok(json!({"keys": done.keys, "failed": failed}))
}

pub fn keys(call: &Call) -> Answer {
    let (store, prefix) = (call.store()?, call.query.text("prefix"));
    let search = KeySearch {
        prefix: prefix.unwrap_or_default(),
        with_deleted: call.query.flag("deleted")?,
        // A prefix in every scope would walk through all the store's keys.
        in_all_scopes: prefix.is_none() && call.query.text("scope").is_none(),
    };
    let tab = &mut call.tab.borrow_mut();
    let (keys, next) =
        Handle::current().block_on(search.page(&store, call.paging(PAGE), PAGE, tab))?;
    let items = Vec::from_iter(keys.into_iter().map(|key| row(&store, key)));
    Ok(json!({"items": items, "next": next.as_ref().and_then(Paging::cursor)}))
}

/// Reads the text as a user's id and as the start of a key, in a page of stores.
pub fn search(call: &Call) -> Answer {
    let (vault, text) = (&call.app.vault, call.query.required("text", Code::Unknown)?);
    let main_key = user_id(text).ok().map(|id| Player::from(id).key());
    let mut stores = vault.list_stores("", call.paging(PAGE)).wait()?;
    let (mut of_the_user, mut by_prefix) = (Vec::new(), Vec::new());
    for info in stores.items.drain(..) {
        call.tab.borrow_mut().add_rows(2 * HITS)?;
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
