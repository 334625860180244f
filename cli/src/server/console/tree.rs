//! A value, one level and one page at a time, so that the page's work does not follow its size.

use playervault::{Document, Path};
use rmpv::ValueRef;
use serde::Serialize;
use serde_json::json;

use super::call::{Answer, Call, invalid};
use super::record;
use crate::changes::cut_short;
use crate::server::http::Refusal;

const PAGE: usize = 100;
const CHARACTERS_SHOWN: usize = 300;

#[derive(Serialize)]
struct Node {
    label: String,
    /// `None` under a key that no path can name, such as a float.
    path: Option<String>,
    kind: &'static str,
    /// Of a map or an array.
    len: Option<usize>,
    /// The start of its JSON.
    text: String,
}

/// A page of what the map or array at a path holds. Any other value is its own only item.
pub fn branch(call: &Call) -> Answer {
    let (part, path) = (record::part(call)?, Path::from(call.path()));
    let value = rmpv::decode::read_value_ref(&mut part.as_msgpack()).map_err(invalid)?;
    let from: usize = call.query.integer("cursor")?.unwrap_or(0);
    let items: Result<Vec<_>, _> = match &value {
        ValueRef::Array(elements) => (elements.iter().enumerate().skip(from).take(PAGE))
            .map(|(at, element)| node(at.to_string(), Some(path.clone().index(at)), element))
            .collect(),
        ValueRef::Map(entries) => (entries.iter().skip(from).take(PAGE))
            .map(|(key, value)| entry(path.clone(), key, value))
            .collect(),
        _ => node("(whole value)".into(), Some(path), &value).map(|node| vec![node]),
    };
    let next = Some(from.saturating_add(PAGE)).filter(|next| Some(*next) < len(&value));
    Ok(json!({"items": items?, "next": next.map(|next| next.to_string())}))
}

fn entry(map: Path, key: &ValueRef, value: &ValueRef) -> Result<Node, Refusal> {
    let json = json_of(key)?;
    match (key, json.parse::<i128>()) {
        (ValueRef::String(text), _) => {
            let text = text.as_str().unwrap_or_default();
            // The quotes tell "7" from 7, and show an empty key.
            let is_a_word = text.starts_with(|c: char| c.is_alphabetic() || c == '_');
            node(if is_a_word { text.into() } else { json }, Some(map.key(text)), value)
        }
        (ValueRef::Integer(_), Ok(number)) => node(json, Some(map.number(number)), value),
        _ => node(json, None, value),
    }
}

fn node(label: String, path: Option<Path>, value: &ValueRef) -> Result<Node, Refusal> {
    let kind = match value {
        ValueRef::Nil => "null",
        ValueRef::Boolean(_) => "boolean",
        ValueRef::Integer(_) | ValueRef::F32(_) | ValueRef::F64(_) => "number",
        ValueRef::String(_) => "string",
        ValueRef::Binary(_) | ValueRef::Ext(..) => "bytes",
        ValueRef::Array(_) => "array",
        ValueRef::Map(_) => "map",
    };
    Ok(Node {
        label: cut_short(label, CHARACTERS_SHOWN),
        path: path.as_ref().map(Path::to_string),
        kind,
        len: len(value),
        text: cut_short(json_of(value)?, CHARACTERS_SHOWN),
    })
}

fn len(value: &ValueRef) -> Option<usize> {
    match value {
        ValueRef::Array(elements) => Some(elements.len()),
        ValueRef::Map(entries) => Some(entries.len()),
        _ => None,
    }
}

fn json_of(value: &ValueRef) -> Result<String, Refusal> {
    let mut encoded = Vec::new();
    rmpv::encode::write_value_ref(&mut encoded, value).map_err(invalid)?;
    Ok(Document::from_msgpack(encoded)?.to_json())
}
