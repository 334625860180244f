//! Entries in v1: the key is in the query, the value is the body, and the rest is in headers.

use std::fmt::Write;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use playervault::{At, KeyInfo, Order, Store, VersionQuery};
use serde::Serialize;
use serde_json::json;

use super::call::Call;
use super::filter::{self, Bounds};
use super::paging::Pager;
use super::records::{self, Condition, Held, Labels, Written};
use super::{Reply, revision};
use crate::server::http::{Code, Refusal, convert};
use crate::server::key_search::KeySearch;

const PAGER: Pager = Pager::v1(16);
const ATTRIBUTES: &str = "roblox-entry-attributes";
const USER_IDS: &str = "roblox-entry-userids";
const CHECKSUM: &str = "content-md5";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    version: String,
    deleted: bool,
    content_length: u64,
    created_time: String,
    object_created_time: String,
}

impl From<&KeyInfo> for Version {
    fn from(info: &KeyInfo) -> Self {
        Self {
            version: revision::id(info),
            deleted: info.is_deleted(),
            content_length: info.size(),
            created_time: info.updated().to_string(),
            object_created_time: info.created().to_string(),
        }
    }
}

pub async fn list_keys(call: Call) -> Reply {
    let search = KeySearch {
        prefix: call.query.text("prefix").unwrap_or_default(),
        with_deleted: true,
        in_all_scopes: call.query.flag("allScopes")?,
    };
    let (keys, next) = PAGER.keys(&call, &store(&call)?, search).await?;
    let keys = Vec::from_iter(keys.iter().map(|it| json!({"scope": it.scope, "key": it.key})));
    Ok(Json(json!({"keys": keys, "nextPageCursor": next})).into_response())
}

pub async fn get(call: Call) -> Reply {
    Ok(present(&records::read(&call, &store(&call)?, key(&call)?, At::Latest).await?))
}

pub async fn get_version(call: Call) -> Reply {
    let id = call.query.required("versionId", Code::InvalidVersionId)?;
    let record = revision::read(&call, &store(&call)?, key(&call)?, id).await?.flatten();
    let missing = || Refusal::not_found("no such version has a value");
    Ok(present(&record.ok_or_else(|| missing().with_code(Code::VersionNotFound))?.into()))
}

pub async fn set(call: Call) -> Reply {
    let condition = condition(&call)?;
    if call.headers.get(CHECKSUM).is_some_and(|sent| *sent != checksum(&call.body)) {
        return Err(Refusal::invalid(
            Code::ChecksumMismatch,
            "content-md5 is not that of the body",
        ));
    }
    let json = str::from_utf8(&call.body)
        .map_err(|_| Refusal::invalid(Code::ContentNotJson, "the body is not UTF-8"))?;
    let new = (convert(json.len() as u64, || records::parse_value(json))?, labels(&call)?);
    Ok(match records::write(&call, &store(&call)?, key(&call)?, new, condition).await? {
        Written::Done(info) => Json(Version::from(&info)).into_response(),
        Written::Refused(held) => failed_on(&held),
    })
}

pub async fn increment(call: Call) -> Reply {
    let by = call.query.integer("incrementBy")?.unwrap_or(1);
    let (step, condition) = ((by, labels(&call)?), condition(&call)?);
    Ok(match records::increment(&call, &store(&call)?, key(&call)?, step, condition).await? {
        Written::Done(held) => present(&held),
        Written::Refused(held) => failed_on(&held),
    })
}

pub async fn delete(call: Call) -> Reply {
    let (store, key) = (store(&call)?, key(&call)?);
    let Some(etag) = call.query.text("matchVersion") else {
        store.remove(key).await?.ok_or_else(|| records::no_entry(key))?;
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    Ok(match records::remove(&call, &store, key, Some(etag.into())).await? {
        Written::Done(()) => StatusCode::NO_CONTENT.into_response(),
        Written::Refused(held) => failed_on(&held),
    })
}

pub async fn list_versions(call: Call) -> Reply {
    let order = match call.query.text("sortOrder").map(str::to_ascii_lowercase).as_deref() {
        None | Some("ascending") => Order::OldestFirst,
        Some("descending") => Order::NewestFirst,
        Some(_) => {
            let message = "sortOrder must be Ascending or Descending";
            return Err(Refusal::invalid(Code::InvalidSortOrder, message));
        }
    };
    let time = |name, code| {
        let invalid = || Refusal::invalid(code, format_args!("{name} must be an RFC 3339 time"));
        call.query.text(name).map(|text| filter::time(text).ok_or_else(invalid)).transpose()
    };
    let times = Bounds {
        least: time("startTime", Code::InvalidStartTime)?,
        most: time("endTime", Code::InvalidEndTime)?,
    };
    let query = records::within(VersionQuery::new(order), times);
    let page = store(&call)?.list_versions(key(&call)?, query, PAGER.paging(&call)?).await?;
    let versions = Vec::from_iter(page.items.iter().map(Version::from));
    let next = PAGER.next_token(&call, &page);
    Ok(Json(json!({"versions": versions, "nextPageCursor": next})).into_response())
}

fn store(call: &Call) -> Result<Store, Refusal> {
    let name = call.query.required("datastoreName", Code::InvalidDataStoreName)?;
    call.store(name, call.query.text("scope"))
}

fn key(call: &Call) -> Result<&str, Refusal> {
    call.query.required("entryKey", Code::InvalidEntryKey)
}

fn condition(call: &Call) -> Result<Condition, Refusal> {
    match (call.query.text("matchVersion"), call.query.flag("exclusiveCreate")?) {
        (None, false) => Ok(Condition::None),
        (None, true) => Ok(Condition::Absent),
        (Some(id), false) => Ok(Condition::Revision(id.into())),
        (Some(_), true) => {
            let code = Code::ExclusiveCreateAndMatchVersionCannotBeSet;
            Err(Refusal::invalid(code, "give matchVersion or exclusiveCreate, not both"))
        }
    }
}

fn labels(call: &Call) -> Result<Labels, Refusal> {
    let header = |name| call.headers.get(name).map(|it| it.as_bytes()).filter(|it| !it.is_empty());
    let users = header(USER_IDS).map(serde_json::from_slice).transpose().map_err(|error| {
        let message = format_args!("{USER_IDS} must be a JSON array of ids: {error}");
        Refusal::invalid(Code::InvalidUserIds, message)
    })?;
    let attributes = header(ATTRIBUTES).map(str::from_utf8).transpose();
    let not_text = |_| Refusal::invalid(Code::InvalidAttributes, "the attributes are not UTF-8");
    Labels::new(attributes.map_err(not_text)?, users.unwrap_or_default())
}

fn present(Held { value, info }: &Held) -> Response {
    let body = convert(info.size(), || value.to_json());
    let headers = [
        (CONTENT_TYPE.as_str(), "application/json".into()),
        (CHECKSUM, checksum(body.as_bytes())),
        ("roblox-entry-version", revision::id(info)),
        ("roblox-entry-created-time", info.created().to_string()),
        ("roblox-entry-version-created-time", info.updated().to_string()),
        (ATTRIBUTES, in_ascii(&records::attributes_of(info))),
        (USER_IDS, in_ascii(&json!(info.user_ids()).to_string())),
    ];
    (headers, body).into_response()
}

fn failed_on(held: &Held) -> Response {
    (StatusCode::PRECONDITION_FAILED, present(held)).into_response()
}

fn checksum(body: &[u8]) -> String {
    STANDARD.encode(Md5::digest(body))
}

/// The same JSON in the characters that a header may have.
fn in_ascii(json: &str) -> String {
    json.encode_utf16().fold(String::new(), |mut ascii, unit| {
        match unit {
            0x20..0x7f => ascii.push(char::from(unit as u8)),
            _ => drop(write!(ascii, "\\u{unit:04x}")),
        }
        ascii
    })
}
