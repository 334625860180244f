//! The parts of a tree, and what each remembers of the last save.

use std::hash::BuildHasher;
use std::mem;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Edit;
use crate::error::{Error, Result};
use crate::value::blob::Blob;
use crate::value::document::Document;
use crate::value::path::Segment;
use crate::value::token::{Key, Shape, Token, take_token, take_value};

/// Maps up to this size are searched in order, which is faster than hashing.
const SMALL_MAP: usize = 12;

/// How many children share an entry of `Container::unchanged_runs`.
pub(super) const RUN: usize = 32;

pub(super) enum Node {
    Raw(Blob),
    Open(Box<Container>),
}

pub(super) struct Container {
    shape: Shape,
    pub(super) header: Blob,
    /// Encoded size of all keys and children.
    body_len: usize,
    /// Encoded keys; empty for an array.
    pub(super) keys: Vec<Blob>,
    pub(super) children: Vec<Node>,
    /// Built on the first search of a large map.
    lookup: Option<Box<(RandomState, HashTable<u32>)>>,
    /// One for each child. Apart from them, so that a save scans little memory.
    pub(super) marks: Vec<Mark>,
    /// The saved size of each run of children that is known to be unchanged, for a save to step over.
    pub(super) unchanged_runs: Vec<Option<u32>>,
    /// Size of the header at the last save, if it has changed since.
    pub(super) saved_header: Option<usize>,
    /// Saved bytes that were removed after the last child.
    pub(super) removed_after: u32,
}

/// How a child, with its key, relates to the last save.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) state: State,
    /// Its size in the last save.
    pub(super) saved_len: u32,
    /// Saved bytes that were removed just before it.
    pub(super) removed_before: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Saved,
    ChangedInside,
    Replaced,
    Added,
}

impl Mark {
    pub(super) fn saved(len: usize) -> Self {
        Self { state: State::Saved, saved_len: len as u32, removed_before: 0 }
    }
}

/// Where a new child goes.
pub(super) struct Place {
    pub(super) index: usize,
    pub(super) key: Blob,
}

impl Node {
    pub(super) fn len(&self) -> usize {
        match self {
            Node::Raw(bytes) => bytes.len(),
            Node::Open(container) => container.header.len() + container.body_len,
        }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        match self {
            Node::Raw(bytes) => out.extend_from_slice(bytes),
            Node::Open(container) => {
                out.extend_from_slice(&container.header);
                for (index, child) in container.children.iter().enumerate() {
                    out.extend_from_slice(container.key(index));
                    child.write(out);
                }
            }
        }
    }

    pub(super) fn document(&self) -> Document {
        match self {
            Node::Raw(bytes) => Document::of_blob(bytes.clone()),
            Node::Open(_) => self.copy(),
        }
    }

    /// A document that does not keep the loaded bytes alive.
    pub(super) fn copy(&self) -> Document {
        if let Node::Raw(bytes) = self {
            return Document::of_blob(Blob::copy_of(bytes));
        }
        let mut out = Vec::with_capacity(self.len());
        self.write(&mut out);
        Document::of_blob(out.into())
    }

    /// Splits a raw container into its children. `None` for a scalar.
    pub(super) fn open(&mut self) -> Option<&mut Container> {
        if let Node::Raw(bytes) = self {
            *self = Node::Open(Box::new(Container::split(bytes)?));
        }
        match self {
            Node::Open(container) => Some(container),
            Node::Raw(_) => None,
        }
    }
}

impl Container {
    fn empty(shape: Shape, header: &[u8], capacity: usize) -> Self {
        Self {
            shape,
            header: Blob::copy_of(header),
            body_len: 0,
            keys: Vec::with_capacity(if shape == Shape::Map { capacity } else { 0 }),
            children: Vec::with_capacity(capacity),
            lookup: None,
            marks: Vec::with_capacity(capacity),
            unchanged_runs: Vec::new(),
            saved_header: None,
            removed_after: 0,
        }
    }

    /// A container that adds no bytes to its one child.
    pub(super) fn around(child: Node) -> Self {
        let mut holder = Self::empty(Shape::Array, &[], 1);
        holder.append_saved(child, 0);
        holder
    }

    fn split(bytes: &Blob) -> Option<Self> {
        let mut rest = &bytes[..];
        let (shape, count) = match take_token(&mut rest)? {
            Token::Array(count) => (Shape::Array, count),
            Token::Map(count) => (Shape::Map, count),
            _ => return None,
        };
        let mut container =
            Self::empty(shape, &bytes[..bytes.len() - rest.len()], count.min(rest.len()));
        for index in 0..count {
            if shape == Shape::Map {
                container.keys.push(bytes.part(take_value(&mut rest)?));
            }
            let child = Node::Raw(bytes.part(take_value(&mut rest)?));
            container.append_saved(child, container.key(index).len());
        }
        Some(container)
    }

    fn append_saved(&mut self, child: Node, key_len: usize) {
        self.body_len += key_len + child.len();
        self.marks.push(Mark::saved(key_len + child.len()));
        self.children.push(child);
    }

    pub(super) fn shape(&self) -> Shape {
        self.shape
    }

    pub(super) fn count(&self) -> usize {
        self.children.len()
    }

    pub(super) fn key(&self, index: usize) -> &[u8] {
        self.keys.get(index).map_or(&[], |key| key)
    }

    pub(super) fn child(&self, index: usize) -> &Node {
        &self.children[index]
    }

    pub(super) fn child_mut(&mut self, index: usize) -> &mut Node {
        &mut self.children[index]
    }

    pub(super) fn position(&mut self, segment: &Segment<'_>) -> Option<usize> {
        match (self.shape, segment) {
            (Shape::Array, Segment::Digits(_, index)) => {
                usize::try_from(*index).ok().filter(|i| *i < self.count())
            }
            (Shape::Array, _) => None,
            (Shape::Map, Segment::Text(text)) => self.search(Key::Text(text.as_bytes())),
            (Shape::Map, Segment::Int(number)) => self.search(Key::Int(*number)),
            (Shape::Map, Segment::Digits(text, number)) => {
                self.search(Key::Text(text.as_bytes())).or_else(|| self.search(Key::Int(*number)))
            }
        }
    }

    fn search(&mut self, wanted: Key<'_>) -> Option<usize> {
        let keys = &self.keys;
        if keys.len() <= SMALL_MAP {
            return keys.iter().position(|key| Key::of(key) == wanted);
        }
        let empty = || Box::new((RandomState::default(), HashTable::with_capacity(keys.len())));
        let (hasher, table) = &mut **self.lookup.get_or_insert_with(empty);
        let key_at = |index: &u32| Key::of(&keys[*index as usize]);
        // Takes in the keys appended since the last search.
        for index in table.len() as u32..keys.len() as u32 {
            table.insert_unique(hasher.hash_one(key_at(&index)), index, |index| {
                hasher.hash_one(key_at(index))
            });
        }
        table
            .find(hasher.hash_one(wanted), |index| key_at(index) == wanted)
            .map(|index| *index as usize)
    }

    pub(super) fn place_for(&self, segment: &Segment<'_>) -> Result<Place> {
        let count = self.count();
        if self.shape == Shape::Map {
            let mut key = Vec::new();
            new_key(segment, self.keys.first().map(|key| Key::of(key)))?.write(&mut key);
            return Ok(Place { index: count, key: key.into() });
        }
        match segment {
            Segment::Digits(_, index) if (0..=count as i128).contains(index) => {
                Ok(Place { index: *index as usize, key: Blob::EMPTY })
            }
            _ => Err(Error::invalid(format_args!("the array takes an index from 0 to {count}"))),
        }
    }

    /// By how many bytes the header grows with one more child.
    pub(super) fn header_growth(&self) -> usize {
        self.header_for(self.count() + 1).len().saturating_sub(self.header.len())
    }

    fn header_for(&self, count: usize) -> Blob {
        let mut header = Vec::new();
        self.shape.write_header(count, &mut header);
        header.into()
    }

    /// Applies `edit` to the container at the end of `route`, and returns the edit that undoes it.
    pub(super) fn edit(&mut self, route: &[usize], edit: Edit) -> Edit {
        let Some((&index, route)) = route.split_first() else { return self.edit_here(edit) };
        self.mark(index, State::ChangedInside);
        let child = &mut self.children[index];
        let len_before = child.len();
        // A route only passes through containers.
        let Some(container) = child.open() else { return edit };
        let undo = container.edit(route, edit);
        self.body_len = self.body_len + child.len() - len_before;
        undo
    }

    fn edit_here(&mut self, edit: Edit) -> Edit {
        match edit {
            Edit::Replace(index, node) => {
                self.body_len = self.body_len + node.len() - self.children[index].len();
                self.mark(index, State::Replaced);
                Edit::Replace(index, mem::replace(&mut self.children[index], node))
            }
            Edit::Insert(index, key, node) => {
                self.body_len += key.len() + node.len();
                if index < self.count() {
                    self.lookup = None;
                }
                if self.shape == Shape::Map {
                    self.keys.insert(index, key);
                }
                self.children.insert(index, node);
                self.marks.insert(index, Mark { state: State::Added, ..Mark::saved(0) });
                self.note_moved_from(index);
                Edit::Remove(index)
            }
            Edit::Remove(index) => {
                let key =
                    if self.shape == Shape::Map { self.remove_key(index) } else { Blob::EMPTY };
                let (node, mark) = (self.children.remove(index), self.marks.remove(index));
                let gap = self
                    .marks
                    .get_mut(index)
                    .map_or(&mut self.removed_after, |next| &mut next.removed_before);
                *gap += mark.removed_before + mark.saved_len;
                self.body_len -= key.len() + node.len();
                self.note_moved_from(index);
                Edit::Insert(index, key, node)
            }
        }
    }

    fn remove_key(&mut self, index: usize) -> Blob {
        if let Some((_, table)) = self.lookup.as_deref_mut() {
            table.retain(|position| {
                let stays = *position as usize != index;
                *position -= u32::from(*position as usize > index);
                stays
            });
        }
        self.keys.remove(index)
    }

    fn mark(&mut self, index: usize, state: State) {
        self.marks[index].state = self.marks[index].state.max(state);
        if let Some(run) = self.unchanged_runs.get_mut(index / RUN) {
            *run = None;
        }
    }

    /// A child was added or removed at `index`.
    fn note_moved_from(&mut self, index: usize) {
        self.unchanged_runs.truncate(index / RUN);
        self.saved_header.get_or_insert(self.header.len());
        self.header = self.header_for(self.count());
    }
}

/// The key that `segment` creates in a map that has the key `sibling`.
pub(super) fn new_key<'a>(segment: &'a Segment<'_>, sibling: Option<Key<'_>>) -> Result<Key<'a>> {
    match (segment, sibling) {
        (Segment::Text(text), _) => Ok(Key::Text(text.as_bytes())),
        (Segment::Int(number), _) | (Segment::Digits(_, number), Some(Key::Int(_))) => {
            Ok(Key::Int(*number))
        }
        (Segment::Digits(text, _), Some(_)) => Ok(Key::Text(text.as_bytes())),
        // A wrong guess would leave a map that the game's own type can no longer read.
        (Segment::Digits(text, _), None) => Err(Error::invalid(format_args!(
            "the map is empty or missing, so {text} could be an integer key or a string key; \
             write ~i{text} (Path::number) or ~s{text} (Path::key)"
        ))),
    }
}
