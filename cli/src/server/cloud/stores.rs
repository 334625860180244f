//! Whole stores: listing, deletion and snapshots.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use playervault::{Page, Paging, StoreInfo, Time, admin};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::call::Call;
use super::paging::Pager;
use super::{Reply, filter};
use crate::api_keys::KeyRole;
use crate::own_store::OwnStore;
use crate::server::http::Refusal;

const V1: Pager = Pager::v1(1);
const V2: Pager = Pager::v2(100);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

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
    let (info, mut until) = find(&call, call.part("store")).await?;
    if until.is_none() {
        let store = call.store(&info.name, None)?;
        spawn_blocking(move || admin::delete_store(&store, || {})).await??;
        tracing::info!(store = info.name, by = call.caller.note().actor, "a store was deleted");
        (_, until) = find(&call, &info.name).await?;
    }
    Ok(Json(describe(&call, &info, until.as_ref())).into_response())
}

pub async fn undelete(call: Call) -> Reply {
    call.caller.require(KeyRole::Admin)?;
    let (info, _) = find(&call, call.part_before("store", ":undelete")?).await?;
    let store = call.store(&info.name, None)?;
    let failed = spawn_blocking(move || admin::undelete_store(&store, || {})).await??.failed;
    tracing::info!(store = info.name, by = call.caller.note().actor, "a store was undeleted");
    if let Some(first) = failed.first() {
        let message = format_args!("the store is back, but for {} keys: {first}", failed.len());
        return Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message));
    }
    Ok(Json(describe(&call, &info, None)).into_response())
}

/// As at Roblox there is one for each day in UTC, so a script cannot push out the earlier ones.
pub async fn snapshot(call: Call) -> Reply {
    call.caller.require(KeyRole::Admin)?;
    let (vault, taken) = (call.vault(), OwnStore::Snapshots.in_vault(call.vault())?);
    let today = vault.now().unix_micros().div_euclid(DAY.as_micros() as i64).to_string();
    let earlier = taken.get::<Time>(&today).await?;
    let time = match earlier {
        Some(time) => time,
        None => {
            let time = vault.snapshot().await?;
            taken.set(&today, &time, DAY).await?;
            tracing::info!(by = call.caller.note().actor, "a snapshot of {time} was taken");
            time
        }
    };
    let reply =
        json!({"newSnapshotTaken": earlier.is_none(), "latestSnapshotTime": time.to_string()});
    Ok(Json(reply).into_response())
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

async fn find(call: &Call, name: &str) -> Result<(StoreInfo, Option<Time>), Refusal> {
    let first = call.vault().list_stores(name, Paging::first(1)).await?.items.pop();
    let missing = || Refusal::not_found(format_args!("there is no store {name:?}"));
    let info = first.filter(|store| store.name == name).ok_or_else(missing)?;
    Ok((info, call.vault().deleted_stores().await?.remove(name)))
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
