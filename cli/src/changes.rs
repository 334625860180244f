//! Shows the paths that differ between two values.

use std::fmt;

use playervault::{At, Change, Document, Patch, Path, Result, Store};
use serde::Serialize;

/// A side that lacks the path is left out, since `null` is a value.
#[derive(Serialize)]
pub struct Changed {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Document>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Document>,
}

/// Either version may be a removal.
pub fn between(store: &Store, key: &str, old: At, new: At) -> Result<Vec<Changed>> {
    let value = |at| store.read(key, at).wait().map(|record| record.map(|record| record.value));
    Ok(between_values(value(old)?, value(new)?))
}

pub fn between_values(old: Option<Document>, new: Option<Document>) -> Vec<Changed> {
    of(match (old, new) {
        (Some(old), Some(new)) => old.diff(&new),
        (None, None) => Patch::default(),
        (old, new) => vec![Change { path: Path::root(), old, new }].into(),
    })
}

pub fn of(patch: Patch) -> Vec<Changed> {
    patch
        .into_iter()
        .map(|Change { path, old, new }| Changed { path: path.to_string(), old, new })
        .collect()
}

/// The first few, each cut short, for a glance before a question.
pub fn glimpse(changes: &[Changed]) -> impl Iterator<Item = String> {
    const LINES: usize = 20;
    const WIDTH: usize = 160;
    let lines = changes.iter().take(LINES).map(|change| cut_short(change.to_string(), WIDTH));
    lines.chain(
        (changes.len() > LINES).then(|| format!("and {} more changes", changes.len() - LINES)),
    )
}

pub fn cut_short(text: String, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() { "(whole value)" } else { &self.path };
        match [&self.old, &self.new].map(|side| side.as_ref().map(Document::to_json)) {
            [Some(old), Some(new)] => write!(f, "~ {path}: {old} -> {new}"),
            [Some(old), None] => write!(f, "- {path}: {old}"),
            [None, new] => write!(f, "+ {path}: {}", new.unwrap_or_default()),
        }
    }
}
