//! A document that can be changed by path, at a cost that follows the change.
//!
//! Parts stay slices of the loaded bytes until a path opens them. Each change goes into a
//! journal, from which it is either taken back or reported.

mod node;
#[cfg(feature = "server")]
mod splices;

use node::{Container, Node, Place};

use super::blob::Blob;
use super::document::Document;
use super::limits::Limits;
use super::patch::{Change, Patch};
use super::path::{Path, Segment, Segments, at_path, least_size};
use super::token::{Key, Shape};
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Tree {
    /// An array around the value, so that the value has a parent like everything else.
    holder: Container,
    limits: Limits,
    journal: Vec<Entry>,
    /// The child positions that lead to each journal entry's container, end to end.
    routes: Vec<usize>,
    /// Whether the journal also has each change in its exact form.
    spells_out: bool,
}

struct Entry {
    change: Change,
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only sessions spell out"))]
    exact: Option<Box<Change>>,
    route_start: usize,
    undo: Edit,
}

/// One change to one container.
enum Edit {
    Replace(usize, Node),
    /// The key is encoded, and empty in an array.
    Insert(usize, Blob, Node),
    Remove(usize),
}

#[derive(Clone, Copy)]
enum Intent<'a> {
    Set(&'a Document),
    /// Like `Set`, but in an array it moves the later elements up.
    Add(&'a Document),
    Remove,
}

impl Tree {
    pub(crate) fn new(document: &Document, limits: Limits) -> Self {
        let holder = Container::around(Node::Raw(document.blob().clone()));
        Self { holder, limits, journal: Vec::new(), routes: Vec::new(), spells_out: false }
    }

    pub(crate) fn document(&self) -> Document {
        self.holder.child(0).document()
    }

    pub(crate) fn get(&mut self, path: &str) -> Result<Option<Document>> {
        Ok(self.find(path)?.map(|node| node.document()))
    }

    pub(crate) fn set(&mut self, path: &str, value: &Document) -> Result<()> {
        self.change(path, Intent::Set(value))
    }

    /// As `set`, but in an array it moves the later elements up.
    pub(crate) fn add(&mut self, path: &str, value: &Document) -> Result<()> {
        self.change(path, Intent::Add(value))
    }

    /// Returns whether there was anything to remove.
    pub(crate) fn remove(&mut self, path: &str) -> Result<bool> {
        let entries = self.journal.len();
        self.change(path, Intent::Remove)?;
        Ok(self.journal.len() > entries)
    }

    pub(crate) fn apply(&mut self, patch: &Patch) -> Result<()> {
        patch.changes().iter().try_for_each(|change| {
            let intent = match (&change.old, &change.new) {
                (Some(_), Some(new)) => Intent::Set(new),
                (None, Some(new)) => Intent::Add(new),
                (_, None) => Intent::Remove,
            };
            self.change(change.path.as_str(), intent)
        })
    }

    /// Takes back every change since `savepoint`.
    pub(crate) fn roll_back(&mut self, savepoint: usize) {
        for entry in self.journal.drain(savepoint..).rev() {
            self.holder.edit(&self.routes[entry.route_start..], entry.undo);
            self.routes.truncate(entry.route_start);
        }
    }

    /// Makes the journal's changes final and returns them.
    pub(crate) fn commit(&mut self) -> impl ExactSizeIterator<Item = Change> {
        self.routes.clear();
        self.journal.drain(..).map(|entry| entry.change)
    }

    /// `change` at the place that `edit` really has, which is above its path if maps are created on
    /// the way. Only an array's index is bare digits in it.
    fn spell_out(&mut self, route_start: usize, edit: &Edit, change: &Change) -> Change {
        let (index, added) = match edit {
            Edit::Replace(index, _) | Edit::Remove(index) => (*index, None),
            Edit::Insert(index, key, node) => (*index, Some((key, node))),
        };
        let mut steps =
            self.routes[route_start..].iter().copied().chain([index]).skip(1).peekable();
        let (mut node, mut path) = (self.holder.child_mut(0), Path::root());
        while let Some(index) = steps.next()
            && let Some(container) = node.open()
        {
            let new_key = added.filter(|_| steps.peek().is_none()).map(|(key, _)| &key[..]);
            path = match container.shape() {
                Shape::Array => path.index(index),
                Shape::Map => {
                    path.through(Key::of(new_key.unwrap_or_else(|| container.key(index))), false)
                }
            };
            if steps.peek().is_none() {
                break;
            }
            node = container.child_mut(index);
        }
        let new = added.map(|(_, node)| node.document()).or_else(|| change.new.clone());
        Change { path, old: change.old.clone(), new }
    }

    /// Refuses a path that is too long to exist, before any of it is parsed or copied.
    fn check_length(&self, path: &str) -> Result<()> {
        let (least, limit) = (least_size(path), self.limits.value_bytes);
        // The value itself may be over a limit that was lowered.
        if least > limit && least > self.holder.child(0).len() {
            let message =
                format_args!("the path is too long for a value within the limit of {limit} bytes");
            return Err(Error::invalid(message));
        }
        Ok(())
    }

    fn find(&mut self, path: &str) -> Result<Option<&mut Node>> {
        self.check_length(path).map_err(|error| at_path(error, path))?;
        let mut node = Some(self.holder.child_mut(0));
        // Goes on past a missing part, so that a malformed path is an error whatever is stored.
        for segment in Segments::of(path) {
            let segment = segment.map_err(|error| at_path(error, path))?;
            node = node.and_then(Node::open).and_then(|container| {
                let index = container.position(&segment)?;
                Some(container.child_mut(index))
            });
        }
        Ok(node)
    }

    fn change(&mut self, path: &str, intent: Intent<'_>) -> Result<()> {
        self.check_length(path).map_err(|error| at_path(error, path))?;
        let route_start = self.routes.len();
        match self.plan(path, intent) {
            Ok(Some((edit, change))) => {
                let exact =
                    self.spells_out.then(|| self.spell_out(route_start, &edit, &change).into());
                let undo = self.holder.edit(&self.routes[route_start..], edit);
                self.journal.push(Entry { change, exact, route_start, undo });
                Ok(())
            }
            nothing_to_do => {
                self.routes.truncate(route_start);
                // A malformed path is the error, however early the plan has stopped.
                let parsed = Segments::of(path).try_for_each(|segment| segment.map(drop));
                parsed.and(nothing_to_do).map(drop).map_err(|error| at_path(error, path))
            }
        }
    }

    /// Works out the edit that `intent` asks for, and appends its route. Changes nothing else.
    fn plan(&mut self, path: &str, intent: Intent<'_>) -> Result<Option<(Edit, Change)>> {
        let mut segments = Segments::of(path);
        let levels = segments.len();
        let value = match intent {
            Intent::Set(value) | Intent::Add(value) => Some(value),
            Intent::Remove if levels == 0 => {
                return Err(Error::invalid("the whole value cannot be removed"));
            }
            Intent::Remove => None,
        };
        if let Some(value) = value {
            value.check_limits(&self.limits, levels)?;
        }
        let size = self.holder.child(0).len();
        let grow = |added: usize, removed: usize| {
            // A value that is already over a lowered limit may still shrink.
            if added > removed { self.limits.check_size(size + added - removed) } else { Ok(()) }
        };
        let report = |old| Change { path: Path::from(path), old, new: value.cloned() };

        let (mut parent, mut index) = (&mut self.holder, 0);
        while let Some(segment) = segments.next().transpose()? {
            self.routes.push(index);
            let Some(container) = parent.child_mut(index).open() else {
                let message = "the path leads through something that is not a map or an array";
                return value.map_or(Ok(None), |_| Err(Error::new(ErrorKind::WrongType, message)));
            };
            parent = container;
            let inserts = matches!(intent, Intent::Add(_))
                && segments.is_empty()
                && parent.shape() == Shape::Array;
            match (parent.position(&segment).filter(|_| !inserts), value) {
                (Some(found), _) => index = found,
                (None, None) => return Ok(None),
                (None, Some(value)) => {
                    let Place { index, key } = parent.place_for(&segment)?;
                    let node = nested(segments, value)?;
                    grow(key.len() + node.len() + parent.header_growth(), 0)?;
                    return Ok(Some((Edit::Insert(index, key, node), report(None))));
                }
            }
        }

        let old = parent.child(index).copy();
        let edit = match value {
            Some(value) if value.as_msgpack() == old.as_msgpack() => return Ok(None),
            Some(value) => {
                grow(value.as_msgpack().len(), old.as_msgpack().len())?;
                Edit::Replace(index, Node::Raw(value.blob().clone()))
            }
            None => Edit::Remove(index),
        };
        Ok(Some((edit, report(Some(old)))))
    }
}

/// `value` inside one new map for each of `segments`.
fn nested(segments: Segments<'_>, value: &Document) -> Result<Node> {
    if segments.is_empty() {
        return Ok(Node::Raw(value.blob().clone()));
    }
    let mut out = Vec::new();
    for segment in segments {
        let segment: Segment<'_> = segment?;
        Shape::Map.write_header(1, &mut out);
        node::new_key(&segment, None)?.write(&mut out);
    }
    out.extend_from_slice(value.as_msgpack());
    Ok(Node::Raw(out.into()))
}

#[cfg(feature = "server")]
impl Tree {
    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Of the encoded value.
    pub(crate) fn size(&self) -> usize {
        self.holder.child(0).len()
    }

    pub(crate) fn contains(&mut self, path: &str) -> Result<bool> {
        Ok(self.find(path)?.is_some())
    }

    pub(crate) fn has_map_at(&mut self, path: &str) -> Result<bool> {
        Ok(self
            .find(path)?
            .and_then(Node::open)
            .is_some_and(|container| container.shape() == Shape::Map))
    }

    /// Appends to the array at `path`, which is created if it is missing.
    pub(crate) fn push(&mut self, path: &str, value: &Document) -> Result<()> {
        let Some(node) = self.find(path)? else {
            return self.set(path, &Document::encode_at(path, &[value], &self.limits)?);
        };
        let Some(array) = node.open().filter(|container| container.shape() == Shape::Array) else {
            return Err(at_path(Error::new(ErrorKind::WrongType, "this is not an array"), path));
        };
        let end = Path::from(path).index(array.count());
        self.set(end.as_str(), value)
    }

    /// Changes `old`, which is at `path`, into `new`, touching only what differs.
    pub(crate) fn morph(&mut self, path: &str, old: &Document, new: &Document) -> Result<()> {
        let patch = old.diff_within_reason(new);
        let rooted =
            |change: Change| Change { path: super::path::joined(path, &change.path), ..change };
        self.apply(&patch.into_iter().map(rooted).collect::<Vec<_>>().into())
    }

    /// `path`, as far as it exists, with the type of each numeric map key spelled out.
    pub(super) fn exact_path(&mut self, path: &str) -> Result<Path> {
        let (mut node, mut exact) = (self.holder.child_mut(0), Path::root());
        for segment in Segments::of(path) {
            let Some(container) = node.open() else { break };
            let Some(index) = container.position(&segment?) else { break };
            exact = match container.shape() {
                Shape::Array => exact.index(index),
                Shape::Map => exact.through(Key::of(container.key(index)), false),
            };
            node = container.child_mut(index);
        }
        Ok(exact)
    }

    /// A point in the journal to roll back to.
    pub(crate) fn savepoint(&self) -> usize {
        self.journal.len()
    }

    /// From now on, [`exact_changes`](Self::exact_changes) has them.
    pub(crate) fn spell_out_changes(&mut self) {
        self.spells_out = true;
    }

    /// Takes the journal's changes in a form that means the same in any copy of the value.
    pub(crate) fn exact_changes(&mut self) -> Vec<Change> {
        self.journal.iter_mut().filter_map(|entry| Some(*entry.exact.take()?)).collect()
    }
}
