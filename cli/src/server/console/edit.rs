//! An edit that writes only what the operator changed, and only if that is still as they saw it.

use playervault::{Document, Record, Store};
use serde::Deserialize;
use serde_json::json;

use super::call::{Answer, Call};
use super::premises::Premises;
use crate::server::http::Refusal;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    /// JSON text.
    Set(String),
    Remove,
}

#[derive(Deserialize)]
struct Body {
    step: Step,
}

pub fn edit(call: &Call) -> Answer {
    let (store, seen) = (call.signed_store()?, call.record()?);
    let part = match call.json::<Body>()?.step {
        Step::Set(json) => Some(Document::from_json(&json)?),
        Step::Remove => None,
    };
    let (version, changes) = put(call, &store, &seen, part)?;
    Ok(json!({"version": version, "changes": changes}))
}

/// Puts `part` at the call's path, or removes what is there. Returns the version, and how many paths changed.
pub fn put(
    call: &Call,
    store: &Store,
    seen: &Record,
    part: Option<Document>,
) -> Result<(u64, usize), Refusal> {
    let patch = seen.value.diff(&match part {
        Some(part) => seen.value.with(call.path(), &part)?,
        None => seen.value.without(call.path())?,
    });
    Ok((Premises::of(&patch).edit(store, call.key()?, seen, &patch)?, patch.changes().len()))
}
