//! What a change by path takes for granted of the version that the operator saw, and an edit that holds to it.

use std::collections::{BTreeMap, BTreeSet};

use playervault::{Change, Document, Error, Patch, Record, Result, Store, admin};

/// Each path that is checked costs a walk through the value. Past this, all of it is checked once.
const MOST_CHECKS: usize = 100;

#[derive(Default)]
pub struct Premises<'a> {
    unchanged: BTreeSet<&'a str>,
    /// Maps that must still be there, whatever they hold. A write below one would make it anew.
    present: BTreeSet<&'a str>,
}

impl<'a> Premises<'a> {
    /// What must hold for `patch` to mean what it meant.
    pub fn of(patch: &'a Patch) -> Self {
        let unchanged = BTreeSet::from_iter(patch.changes().iter().map(surroundings));
        if unchanged.len() > MOST_CHECKS {
            return Self { unchanged: [""].into(), ..Self::default() };
        }
        let added = patch.changes().iter().filter(|change| change.old.is_none());
        let in_maps = added.map(|change| change.path.as_str()).filter(|path| !has_an_index(path));
        Self { unchanged, present: in_maps.filter_map(parent).collect() }
    }

    pub fn of_presence(path: &'a str) -> Self {
        Self { present: [path].into(), ..Self::default() }
    }

    /// Applies `patch` if they hold in the last save and in the player's session. Returns the version.
    pub fn edit(&self, store: &Store, key: &str, seen: &Record, patch: &Patch) -> Result<u64> {
        let mut last_look = seen.value.clone();
        admin::edit(store, key, |edit| {
            if edit.info().schema() != seen.info.schema() {
                return Err(Error::rejected("the record has been migrated since you loaded it"));
            }
            let mut witnesses = Vec::new();
            edit.rewrite(&self.unchanged, |current| {
                let has_changed = |path: &&&str| current.get(path) != seen.value.get(path);
                if let Some(path) = self.unchanged.iter().find(has_changed) {
                    return Err(outdated(path, "has changed"));
                }
                for path in &self.present {
                    let now =
                        current.get(path)?.ok_or_else(|| outdated(path, "has been removed"))?;
                    let steady = last_look.get(path)?.and_then(|then| steady_part(&then, &now));
                    witnesses.push(steady.map_or(path.to_string(), |it| format!("{path}/{it}")));
                }
                last_look = current.clone();
                current.patched(patch)
            })?;
            // A session compares only values, so a part that stands still vouches for its map. If that
            // part has moved after all, this runs again on a newer save and picks another.
            witnesses.iter().try_for_each(|path| edit.get::<Document>(path).map(drop))
        })
    }
}

/// `None` at the top of the value, which is always there.
pub fn parent(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(parent, _)| parent).filter(|parent| !parent.is_empty())
}

pub fn has_an_index(path: &str) -> bool {
    path.split('/').any(is_an_index)
}

fn is_an_index(part: &str) -> bool {
    part.parse::<usize>().is_ok()
}

fn outdated(path: &str, what: &str) -> Error {
    match path {
        "" => Error::rejected(format_args!("the record {what} since you loaded it")),
        _ => Error::rejected(format_args!("{path:?} {what} since you loaded it")),
    }
}

/// Elements move. So a change inside one relies on all of it, and one that adds or removes an
/// element relies on the whole array.
fn surroundings(Change { path, old, new }: &Change) -> &str {
    let (path, mut start) = (path.as_str(), 0);
    for part in path.split('/') {
        let end = start + part.len();
        if is_an_index(part) {
            let moves_others = end == path.len() && (old.is_none() || new.is_none());
            return &path[..if moves_others { start.saturating_sub(1) } else { end }];
        }
        start = end + 1;
    }
    path
}

/// The path of a small part that two states of a map have alike.
fn steady_part(then: &Document, now: &Document) -> Option<String> {
    let (then, now) = (fields(then), fields(now));
    let in_both = now.iter().filter_map(|(path, now)| Some((path, then.get(path)?, now)));
    let alike = in_both.clone().filter(|(_, then, now)| then == now);
    let smallest = alike.min_by_key(|(.., now)| now.as_msgpack().len());
    smallest.map(|(path, ..)| path.clone()).or_else(|| {
        in_both
            .clone()
            .find_map(|(path, then, now)| Some(format!("{path}/{}", steady_part(then, now)?)))
    })
}

/// By path. What is no map has none.
fn fields(value: &Document) -> BTreeMap<String, Document> {
    let from_nothing = Document::from_json("{}").map(|empty| empty.diff(value)).unwrap_or_default();
    let added = from_nothing.into_iter().filter(|change| change.old.is_none());
    added.filter_map(|change| Some((change.path.to_string(), change.new?))).collect()
}
