//! An edit that writes only what the operator changed, and only if that is still as they saw it.

use std::collections::BTreeSet;

use playervault::{Change, Document, Error, Patch, admin};
use serde::Deserialize;
use serde_json::json;

use super::call::{Answer, Call, refused};

/// Each path that is checked costs a walk through the value. Past this, all of it is checked once.
const MOST_CHECKS: usize = 100;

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
    let wanted = match call.json::<Body>()?.step {
        Step::Set(json) => seen.value.with(call.path(), &Document::from_json(&json)?)?,
        Step::Remove => seen.value.without(call.path())?,
    };
    let patch = seen.value.diff(&wanted);
    let relied_on = relied_on(&patch);
    let version = admin::edit(&store, call.key()?, |edit| {
        if edit.info().schema() != seen.info.schema() {
            return Err(Error::rejected("the record has been migrated since you loaded it"));
        }
        edit.rewrite(&relied_on, |current| {
            match relied_on.iter().find(|path| current.get(path) != seen.value.get(path)) {
                Some(&"") => Err(Error::rejected("the record has changed since you loaded it")),
                Some(path) => {
                    Err(Error::rejected(format_args!("{path:?} has changed since you loaded it")))
                }
                None => current.patched(&patch),
            }
        })
    });
    Ok(json!({"version": version.map_err(refused)?, "changes": patch.changes().len()}))
}

/// The paths that must be as they were, for `patch` to mean what it meant.
fn relied_on(patch: &Patch) -> BTreeSet<&str> {
    let paths = BTreeSet::from_iter(patch.changes().iter().map(surroundings));
    if paths.len() > MOST_CHECKS { [""].into() } else { paths }
}

/// Elements move. So a change inside one relies on all of it, and one that adds or removes an
/// element relies on the whole array.
fn surroundings(Change { path, old, new }: &Change) -> &str {
    let (path, mut start) = (path.as_str(), 0);
    for part in path.split('/') {
        let end = start + part.len();
        if part.parse::<usize>().is_ok() {
            let moves_others = end == path.len() && (old.is_none() || new.is_none());
            return &path[..if moves_others { start.saturating_sub(1) } else { end }];
        }
        start = end + 1;
    }
    path
}
