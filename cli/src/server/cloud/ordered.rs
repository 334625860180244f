//! Ordered stores, whose two versions differ only in their words.

use std::collections::HashMap;

use axum::Json;
use axum::response::IntoResponse;
use playervault::{OrderedStore, ScoreOrder};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::call::Call;
use super::number::integer;
use super::paging::Pager;
use super::records::no_entry;
use super::{Reply, filter, v2};
use crate::server::audit::logged_task;
use crate::server::http::{Code, Dialect, Refusal};

struct Words {
    collection: &'static str,
    entries: &'static str,
    order_by: &'static str,
    allow_missing: &'static [&'static str],
    pager: Pager,
}

const V1: Words = Words {
    collection: "orderedDataStores",
    entries: "entries",
    order_by: "order_by",
    allow_missing: &["allow_missing"],
    pager: Pager::ORDERED_V1,
};

const V2: Words = Words {
    collection: "ordered-data-stores",
    entries: "orderedDataStoreEntries",
    order_by: "orderBy",
    // openblox sends the second.
    allow_missing: &["allowMissing", "allowIfMissing"],
    pager: Pager::v2(100),
};

pub async fn list(call: Call) -> Reply {
    let Words { entries, order_by, pager, .. } = words(&call);
    let order = match call.query.text(order_by).map(str::to_ascii_lowercase).as_deref() {
        None | Some("value" | "asc" | "value asc") => ScoreOrder::LowestFirst,
        Some("desc" | "value desc") => ScoreOrder::HighestFirst,
        Some(_) => {
            let message = format_args!("{order_by} must be `value` or `value desc`");
            return Err(Refusal::invalid(Code::Unknown, message));
        }
    };
    let scores = filter::bounds(&call.query, "entry", |text| text.parse().ok())?;
    let scores = scores.least.unwrap_or(i64::MIN)..=scores.most.unwrap_or(i64::MAX);
    let page = store(&call)?.list(order, scores, pager.paging(&call)?).await?;
    let rows = Vec::from_iter(page.items.iter().map(|row| entry(&call, &row.key, row.score)));
    let next = pager.next_token(&call, &page);
    Ok(Json(json!({*entries: rows, "nextPageToken": next})).into_response())
}

pub async fn get(call: Call) -> Reply {
    let key = call.part("id");
    let score = store(&call)?.get(key).await?.ok_or_else(|| no_entry(key))?;
    Ok(Json(entry(&call, key, score)).into_response())
}

pub async fn create(call: Call) -> Reply {
    let (key, score) = (call.query.required("id", Code::InvalidEntryKey)?, sent(&call, "value")?);
    let create = move |store: OrderedStore, key: String| async move {
        let created = store.update(&key, move |old| old.is_none().then_some(score)).await?;
        created.ok_or_else(|| Refusal::invalid(Code::Unknown, v2::EXISTS))
    };
    let score = change(&call, key, format!("put {score} in the new"), create).await?;
    Ok(Json(entry(&call, key, score)).into_response())
}

pub async fn update(call: Call) -> Reply {
    let (key, score) = (call.part("id"), sent(&call, "value")?);
    let mut flags = words(&call).allow_missing.iter().map(|name| call.query.flag(name));
    let may_be_missing = flags.try_fold(false, |any, flag| flag.map(|flag| any || flag))?;
    let set = move |store: OrderedStore, key: String| async move {
        if may_be_missing {
            store.set(&key, score).await?;
            return Ok(score);
        }
        store.update(&key, move |old| old.and(Some(score))).await?.ok_or_else(|| no_entry(&key))
    };
    let score = change(&call, key, format!("put {score} in"), set).await?;
    Ok(Json(entry(&call, key, score)).into_response())
}

pub async fn increment(call: Call) -> Reply {
    let (key, by) = (call.part_before("id", ":increment")?, sent(&call, "amount")?);
    let add =
        move |store: OrderedStore, key: String| async move { Ok(store.increment(&key, by).await?) };
    let score = change(&call, key, format!("add {by} to"), add).await?;
    Ok(Json(entry(&call, key, score)).into_response())
}

pub async fn delete(call: Call) -> Reply {
    let may_be_missing = is_v1(&call);
    let remove = move |store: OrderedStore, key: String| async move {
        let is_fine = store.remove(&key).await?.is_some() || may_be_missing;
        is_fine.then_some(()).ok_or_else(|| no_entry(&key))
    };
    change(&call, call.part("id"), "remove".into(), remove).await?;
    Ok(Json(json!({})).into_response())
}

/// A score has no history in which to name the caller.
async fn change<T: Send + 'static, Work>(
    call: &Call,
    key: &str,
    verb: String,
    work: impl FnOnce(OrderedStore, String) -> Work,
) -> Result<T, Refusal>
where
    Work: Future<Output = Result<T, Refusal>> + Send + 'static,
{
    let (name, scope) = (call.part("store"), call.part("scope"));
    let deed = format!("{verb} score {key:?} of store {name:?}, scope {scope:?}");
    logged_task(call.caller.note(), deed, work(store(call)?, key.into())).await
}

fn is_v1(call: &Call) -> bool {
    Dialect::of(call.uri.path()) == Dialect::OrderedV1
}

fn words(call: &Call) -> &'static Words {
    if is_v1(call) { &V1 } else { &V2 }
}

fn store(call: &Call) -> Result<OrderedStore, Refusal> {
    Ok(call.vault().ordered_store(call.part("store"))?.in_scope(call.part("scope"))?)
}

fn sent(call: &Call, field: &str) -> Result<i64, Refusal> {
    let missing = || Refusal::invalid(Code::Unknown, format_args!("{field} is missing"));
    integer(field, call.json::<HashMap<String, &RawValue>>()?.get(field).ok_or_else(missing)?)
}

fn entry(call: &Call, key: &str, score: i64) -> Value {
    let (collection, store, scope) =
        (words(call).collection, call.part("store"), call.part("scope"));
    let path = call.resource(&[collection, store, "scopes", scope, "entries", key]);
    json!({"path": path, "id": key, "value": score})
}
