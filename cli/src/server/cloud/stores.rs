//! Whole stores: listing and deletion.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::IntoResponse;
use playervault::{Page, Paging, StoreInfo, Time};
use serde_json::{Value, json};

use super::call::Call;
use super::paging::Pager;
use super::{Reply, filter};
use crate::api_keys::KeyRole;
use crate::server::http::Refusal;
use crate::server::store_deletion;

const V1: Pager = Pager::v1(1);
const V2: Pager = Pager::v2(100);

/// The deleted stores, and until when they can be undeleted.
type Deleted = BTreeMap<String, Time>;

pub async fn list_v1(call: Call) -> Reply {
    let prefix = call.query.text("prefix").unwrap_or_default();
    let deleted = call.vault().deleted_stores().await?;
    let page = list(&call, prefix, V1.paging(&call)?, &deleted).await?;
    let describe = |it: &StoreInfo| json!({"name": it.name, "createdTime": it.created.to_string()});
    let stores = Vec::from_iter(page.items.iter().map(describe));
    let next = V1.next_token(&call, &page);
    Ok(Json(json!({"datastores": stores, "nextPageCursor": next})).into_response())
}

pub async fn list_v2(call: Call) -> Reply {
    let deleted = call.vault().deleted_stores().await?;
    let hidden = if call.query.flag("showDeleted")? { &Deleted::new() } else { &deleted };
    let page = list(&call, filter::prefix(&call.query)?, V2.paging(&call)?, hidden).await?;
    let stores = page.items.iter().map(|it| describe(&call, it, deleted.get(&it.name)));
    let (stores, next) = (Vec::from_iter(stores), V2.next_token(&call, &page));
    Ok(Json(json!({"dataStores": stores, "nextPageToken": next})).into_response())
}

pub async fn delete(call: Call) -> Reply {
    call.caller.require(KeyRole::Admin)?;
    let (vault, name, note) =
        (call.vault().clone(), call.part("store").to_owned(), call.caller.note());
    let (info, _) =
        call.app.changers.run(move || store_deletion::delete(&vault, &name, &note)).await?;
    let deleted = call.vault().deleted_stores().await?;
    Ok(Json(describe(&call, &info, deleted.get(&info.name))).into_response())
}

pub async fn undelete(call: Call) -> Reply {
    call.caller.require(KeyRole::Admin)?;
    let name = call.part_before("store", ":undelete")?.to_owned();
    let (vault, note) = (call.vault().clone(), call.caller.note());
    let (info, done) =
        call.app.changers.run(move || store_deletion::undelete(&vault, &name, &note)).await?;
    if let Some(first) = done.failed.first() {
        let message =
            format_args!("the store is back, but for {} keys: {first}", done.failed.len());
        return Err(Refusal::internal(message));
    }
    Ok(Json(describe(&call, &info, None)).into_response())
}

/// A page may be short. Only the last is empty, as some clients stop there.
async fn list(
    call: &Call,
    prefix: &str,
    mut paging: Paging,
    hidden: &Deleted,
) -> Result<Page<StoreInfo>, Refusal> {
    loop {
        let mut page = call.vault().list_stores(prefix, paging).await?;
        page.items.retain(|store| !hidden.contains_key(&store.name));
        match page.next {
            Some(next) if page.items.is_empty() => paging = next,
            _ => return Ok(page),
        }
    }
}

fn describe(call: &Call, store: &StoreInfo, deleted_until: Option<&Time>) -> Value {
    let mut described = json!({
        "path": call.resource(&["data-stores", &store.name]),
        "id": store.name,
        "createTime": store.created.to_string(),
        "state": if deleted_until.is_some() { "DELETED" } else { "ACTIVE" },
    });
    if let Some(until) = deleted_until {
        described["expireTime"] = until.to_string().into();
    }
    described
}
