//! Changes to a value, by path.

use super::document::Document;
use super::path::Path;

/// One path that was added, replaced or removed.
///
/// Adding to or removing from an array moves the later elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Where.
    pub path: Path,
    /// What was there, or `None` if the path was added.
    pub old: Option<Document>,
    /// What is there now, or `None` if the path was removed.
    pub new: Option<Document>,
}

/// Changes to apply in order. Each path is meant as the changes before it left the value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch(Vec<Change>);

impl Patch {
    /// The changes, in order.
    pub fn changes(&self) -> &[Change] {
        &self.0
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Vec<Change>> for Patch {
    fn from(changes: Vec<Change>) -> Self {
        Self(changes)
    }
}

impl IntoIterator for Patch {
    type Item = Change;
    type IntoIter = std::vec::IntoIter<Change>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
