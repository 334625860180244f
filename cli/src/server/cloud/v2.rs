//! Entries in v2: the key is in the path, and all else in one JSON object.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use playervault::{At, Document, KeyInfo, Order, Store, UserId, VersionQuery};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::call::{ALL_SCOPES, Call};
use super::number::integer;
use super::paging::Pager;
use super::records::{self, Condition, Held, Labels, Written};
use super::{Reply, filter, revision};
use crate::server::http::{Code, Refusal, convert};
use crate::server::key_search::KeySearch;

const KEYS: Pager = Pager::v2(256);
const REVISIONS: Pager = Pager::v2(100);
/// rblx-open-cloud looks for exactly these words.
pub const EXISTS: &str = "Entry already exists.";

/// The body of a write.
#[derive(Deserialize)]
struct Sent<'a> {
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    value: Option<&'a RawValue>,
    #[serde(borrow)]
    amount: Option<&'a RawValue>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    users: Option<Vec<String>>,
    etag: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Revision {
    path: String,
    id: String,
    create_time: String,
    revision_id: String,
    revision_create_time: String,
    state: &'static str,
    etag: String,
}

#[derive(Serialize)]
struct Entry<Value> {
    #[serde(flatten)]
    revision: Revision,
    value: Value,
    users: Vec<String>,
    attributes: Attributes,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Attributes {
    Some(Document),
    None {},
}

pub async fn list(call: Call) -> Reply {
    let scope = scope(&call);
    let search = KeySearch {
        prefix: filter::prefix(&call.query)?,
        with_deleted: call.query.flag("showDeleted")?,
        in_all_scopes: scope == Some(ALL_SCOPES),
    };
    let (keys, next) = KEYS.keys(&call, &call.store(call.part("store"), scope)?, search).await?;
    let entries = keys.iter().map(|listed| {
        let path = path(&call, scope.and(Some(&listed.scope)), &listed.key);
        json!({"path": path, "id": listed.key})
    });
    let entries = Vec::from_iter(entries);
    Ok(Json(json!({"dataStoreEntries": entries, "nextPageToken": next})).into_response())
}

/// The id may end in `@latest`, `@latest:TIME`, `@REVISION` or `:listRevisions`.
pub async fn get(call: Call) -> Reply {
    let (store, id) = (store(&call)?, call.part("id"));
    if let Some(key) = id.strip_suffix(":listRevisions") {
        return list_revisions(&call, &store, key).await;
    }
    let (key, wanted) = id.rsplit_once('@').unwrap_or((id, "latest"));
    let held = if wanted == "latest" {
        records::read(&call, &store, key, At::Latest).await?
    } else if let Some(time) = wanted.strip_prefix("latest:") {
        let invalid = || Refusal::invalid(Code::Unknown, "an RFC 3339 time must follow @latest:");
        records::read(&call, &store, key, At::Time(filter::time(time).ok_or_else(invalid)?)).await?
    } else {
        let invalid = || Refusal::invalid(Code::InvalidVersionId, revision::INVALID);
        let version = revision::read(&call, &store, key, wanted).await?.ok_or_else(invalid)?;
        version.ok_or_else(|| Refusal::not_found("that revision is a removal"))?.into()
    };
    convert(held.info.size(), || present(&call, key, &held.value, &held.info))
}

pub async fn create(call: Call) -> Reply {
    let key = call.query.required("id", Code::InvalidEntryKey)?;
    let exists = || Refusal::invalid(Code::Unknown, EXISTS);
    write(&call, key, |_| Condition::Absent).await?.ok_or_else(exists)
}

pub async fn update(call: Call) -> Reply {
    let may_be_missing = call.query.flag("allowMissing")?;
    let condition = |etag: Option<String>| match etag {
        Some(etag) => Condition::Revision(etag),
        None if may_be_missing => Condition::None,
        None => Condition::Present,
    };
    write(&call, call.part("id"), condition).await?.ok_or_else(stale_etag)
}

pub async fn delete(call: Call) -> Reply {
    let sent: Option<Sent<'_>> = if call.body.is_empty() { None } else { call.json()? };
    let etag = etag(&call, sent.and_then(|sent| sent.etag))?;
    match records::remove(&call, &store(&call)?, call.part("id"), etag).await? {
        Written::Done(()) => Ok(Json(json!({})).into_response()),
        Written::Refused(_) => Err(stale_etag()),
    }
}

pub async fn increment(call: Call) -> Reply {
    let (key, sent) = (call.part_before("id", ":increment")?, call.json::<Sent<'_>>()?);
    let step = (sent.amount.map_or(Ok(1), |amount| integer("amount", amount))?, sent.labels()?);
    let condition = etag(&call, sent.etag)?.map_or(Condition::None, Condition::Revision);
    match records::increment(&call, &store(&call)?, key, step, condition).await? {
        Written::Done(Held { value, info }) => present(&call, key, &value, &info),
        Written::Refused(_) => Err(stale_etag()),
    }
}

async fn list_revisions(call: &Call, store: &Store, key: &str) -> Reply {
    let times = filter::bounds(&call.query, "revision_create_time", filter::time)?;
    let query = records::within(VersionQuery::new(Order::NewestFirst), times);
    let page = store.list_versions(key, query, REVISIONS.paging(call)?).await?;
    let with_id = |info| Revision::new(call, &format!("{key}@{}", revision::id(info)), info);
    let (entries, next) =
        (Vec::from_iter(page.items.iter().map(with_id)), REVISIONS.next_token(call, &page));
    Ok(Json(json!({"dataStoreEntries": entries, "nextPageToken": next})).into_response())
}

/// `condition` is given the etag. Returns `None` if the key holds something that it does not allow.
async fn write(
    call: &Call,
    key: &str,
    condition: impl FnOnce(Option<String>) -> Condition,
) -> Result<Option<Response>, Refusal> {
    let (json, new, sent_etag) = convert(call.body.len() as u64, || {
        let sent: Sent<'_> = call.json()?;
        let json = sent.value.ok_or_else(|| Refusal::invalid(Code::Unknown, "value is missing"))?;
        Ok::<_, Refusal>((json, (records::parse_value(json.get())?, sent.labels()?), sent.etag))
    })?;
    match records::write(call, &store(call)?, key, new, condition(etag(call, sent_etag)?)).await? {
        Written::Done(info) => present(call, key, json, &info).map(Some),
        Written::Refused(_) => Ok(None),
    }
}

/// From the body or the query.
fn etag(call: &Call, in_body: Option<String>) -> Result<Option<String>, Refusal> {
    match (in_body.filter(|etag| !etag.is_empty()), call.query.text("etag")) {
        (Some(one), Some(other)) if one != other => {
            Err(Refusal::invalid(Code::Unknown, "the body and the query have different etags"))
        }
        (in_body, in_query) => Ok(in_body.or(in_query.map(String::from))),
    }
}

fn even_if_null<'a, D: Deserializer<'a>>(json: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

fn stale_etag() -> Refusal {
    Refusal::new(StatusCode::CONFLICT, "the etag is not that of the current revision")
}

fn scope(call: &Call) -> Option<&str> {
    Some(call.part("scope")).filter(|scope| !scope.is_empty())
}

fn store(call: &Call) -> Result<Store, Refusal> {
    if scope(call) == Some(ALL_SCOPES) {
        return Err(Refusal::invalid(Code::Unknown, "only a listing takes the scope \"-\""));
    }
    call.store(call.part("store"), scope(call))
}

fn path(call: &Call, scope: Option<&str>, id: &str) -> String {
    match scope {
        Some(scope) => {
            call.resource(&["data-stores", call.part("store"), "scopes", scope, "entries", id])
        }
        None => call.resource(&["data-stores", call.part("store"), "entries", id]),
    }
}

fn present(call: &Call, key: &str, value: impl Serialize, info: &KeyInfo) -> Reply {
    let entry = Entry {
        revision: Revision::new(call, key, info),
        value,
        users: info.user_ids().iter().map(|user| format!("users/{user}")).collect(),
        attributes: info.metadata().map_or(Attributes::None {}, Attributes::Some),
    };
    Ok(Json(entry).into_response())
}

impl Sent<'_> {
    fn labels(&self) -> Result<Labels, Refusal> {
        let users = self.users.iter().flatten().map(|user| {
            let invalid = || Refusal::invalid(Code::InvalidUserIds, "a user is written users/123");
            user.strip_prefix("users/").map(UserId::from).ok_or_else(invalid)
        });
        Labels::new(self.attributes.map(RawValue::get), users.collect::<Result<_, _>>()?)
    }
}

impl Revision {
    fn new(call: &Call, id: &str, info: &KeyInfo) -> Self {
        let revision_id = revision::id(info);
        Self {
            path: path(call, scope(call), id),
            id: id.into(),
            create_time: info.created().to_string(),
            revision_create_time: info.updated().to_string(),
            state: if info.is_deleted() { "DELETED" } else { "ACTIVE" },
            etag: revision_id.clone(),
            revision_id,
        }
    }
}
