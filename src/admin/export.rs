//! A store's current values, in the form that import reads.

use serde::Serialize;

use super::pipeline::{InFlight, items, pages, pipelined};
use crate::backend::Fetch;
use crate::error::Result;
use crate::record::{GLOBAL_SCOPE, KeyInfo, UserId};
use crate::store::{KeyQuery, ListedKey, Paging, Store};
use crate::value::Document;

/// One key of an export. As JSON it is a line for [`Import`](super::Import), without the fields
/// that have their default.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The key.
    pub key: String,
    /// Its current value.
    pub value: Document,
    /// Its scope.
    #[serde(skip_serializing_if = "is_global")]
    pub scope: String,
    /// Its metadata, if any is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Document>,
    /// The users whose data it is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub user_ids: Vec<UserId>,
    /// The schema number of the value.
    #[serde(skip_serializing_if = "is_zero")]
    pub schema: u32,
}

fn is_global(scope: &str) -> bool {
    scope == GLOBAL_SCOPE
}

fn is_zero(schema: &u32) -> bool {
    *schema == 0
}

/// Every key of `store` that holds a value, in all scopes, in the order of a listing.
///
/// It is not a snapshot: a key that is written meanwhile shows its old or its new value.
pub fn export(store: &Store) -> impl Iterator<Item = Result<Exported>> {
    let list = |paging| store.list_keys(KeyQuery::default().in_all_scopes(), paging);
    let keys = pages(Paging::first(1000), list).flat_map(items);
    pipelined(keys.map(|listed| read(store, listed?))).filter_map(Result::transpose)
}

/// The request gives `None` if the key has been removed since it was listed.
fn read(store: &Store, listed: ListedKey) -> Result<InFlight<Option<Exported>>> {
    let request = store.in_scope(&listed.scope)?.on_key(&listed.key, |turn, address| async move {
        let latest = turn.read(&address, Fetch::WithValue).await?.latest;
        Ok(latest.and_then(|latest| {
            let info = KeyInfo(latest.info);
            Some(Exported {
                key: address.key().into(),
                value: latest.value?,
                scope: address.scope().into(),
                metadata: info.metadata(),
                user_ids: info.user_ids().into(),
                schema: info.schema(),
            })
        }))
    });
    Ok(InFlight { request, bytes: listed.info.size() })
}
