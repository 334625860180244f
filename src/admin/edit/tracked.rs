//! A value that notes what is read of it and what is done to it.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::record::{Address, KeyInfo};
use crate::store::locks::{Amendment, Step};
use crate::value::tree::Tree;
use crate::value::{Change, Document, Limits, PathTo};

/// One key's last save, inside an [`edit`](super::edit) or a [`Batch`](super::Batch).
///
/// For a player who is online, the same changes are made in their session, provided that all which was
/// read here is still the same there. So read no more than you need.
pub struct Edit {
    pub(super) address: Address,
    info: KeyInfo,
    pub(super) stored: Document,
    /// `stored` again, opened where it has been read.
    original: Tree,
    pub(super) tree: Tree,
    pub(super) amendment: Amendment,
}

impl Edit {
    pub(super) fn new(address: Address, info: KeyInfo, stored: Document, limits: Limits) -> Self {
        let (original, tree) = (Tree::new(&stored, limits), Tree::new(&stored, limits));
        let amendment = Amendment { schema: Some(info.schema()), ..Amendment::default() };
        Self { address, info, stored, original, tree, amendment }
    }

    /// The key.
    pub fn key(&self) -> &str {
        self.address.key()
    }

    /// The version that this starts from. It is not migrated, so look at its schema number.
    pub fn info(&self) -> &KeyInfo {
        &self.info
    }

    /// As [`Transaction::get`](crate::Transaction::get).
    pub fn get<T: DeserializeOwned>(&mut self, path: impl PathTo<T>) -> Result<Option<T>> {
        let path = path.as_ref();
        self.note_read(path);
        self.tree.get(path)?.map(|value| value.decode_at(path)).transpose()
    }

    /// As [`Transaction::set`](crate::Transaction::set).
    pub fn set<T: Serialize>(&mut self, path: impl PathTo<T>, value: T) -> Result<()> {
        let value = Document::encode_at(path.as_ref(), &value, self.tree.limits())?;
        self.take(path.as_ref(), Step::Set(value.to_bytes()))
    }

    /// Removes a map entry or an array element, if it is there. That reads the array.
    pub fn remove(&mut self, path: impl AsRef<str>) -> Result<()> {
        let (path, array) = (path.as_ref(), outside_arrays(path.as_ref()));
        if array != path {
            self.note_read(array);
        }
        self.take(path, Step::Remove)
    }

    /// Replaces the value by what `change` makes of it. Only the parts that differ are written. They count
    /// as read, and so do the paths in `reads`, which must be all that the result depends on.
    pub fn rewrite(
        &mut self,
        reads: impl IntoIterator<Item: AsRef<str>>,
        change: impl FnOnce(&Document) -> Result<Document>,
    ) -> Result<()> {
        reads.into_iter().for_each(|path| self.note_read(path.as_ref()));
        let old = self.tree.document();
        let new = change(&old)?;
        old.diff_within_reason(&new).into_iter().try_for_each(|Change { path, old, new }| {
            self.note_read(outside_arrays(path.as_str()));
            let step = match new.map(|new| new.to_bytes()) {
                Some(new) if old.is_some() => Step::Set(new),
                Some(new) => Step::Add(new),
                None => Step::Remove,
            };
            self.take(path.as_str(), step)
        })
    }

    pub(in crate::admin) fn redeliver(&mut self, entries: &[u64]) {
        self.amendment.redeliver = entries.into();
    }

    fn take(&mut self, path: &str, step: Step) -> Result<()> {
        let savepoint = self.tree.savepoint();
        step.apply(&mut self.tree, path).inspect_err(|_| self.tree.roll_back(savepoint))?;
        self.amendment.steps.push((path.into(), step));
        Ok(())
    }

    /// Where a path leads nowhere, as through a number, what is in its way counts.
    fn note_read(&mut self, path: &str) {
        if !self.amendment.read.contains_key(path) {
            match self.original.get(path) {
                Ok(value) => drop(
                    self.amendment.read.insert(path.into(), value.map(|value| value.to_bytes())),
                ),
                Err(_) => self.note_read(path.rsplit_once('/').map_or("", |(parent, _)| parent)),
            }
        }
    }
}

/// `path` up to its first part that may be an index. Elements move, so one means nothing without the rest.
fn outside_arrays(path: &str) -> &str {
    let is_index = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let kept: usize =
        path.split('/').take_while(|part| !is_index(part)).map(|part| part.len() + 1).sum();
    &path[..kept.saturating_sub(1)]
}

impl std::fmt::Debug for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Edit({})", self.address)
    }
}
