//! Carries an edit of a struct over to the stored value, keeping what the struct does not know.
//!
//! Unknown data is never given to something that it may not belong to: where it is unclear what
//! an element came from, it is written as the struct has it.

use std::convert::Infallible;

use super::diff::same;
use super::document::Document;
use super::token::{Key, Pair, Shape, Token, by_key, elements, pairs, peek};

/// What an edit was made to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edited {
    /// It stays the same player's, whatever becomes of its `id`.
    WholeRecord,
    /// With another `id`, it is another thing.
    Part,
}

/// `before` is `stored` as the struct saw it, and `after` is the struct once edited.
pub(crate) fn merge_edit(
    edited: Edited,
    stored: &Document,
    before: &Document,
    after: &Document,
) -> Document {
    let mut out = Vec::with_capacity(stored.as_msgpack().len());
    merge(edited, stored.as_msgpack(), before.as_msgpack(), after.as_msgpack(), &mut out);
    Document::trusted(out.into())
}

fn merge(edited: Edited, stored: &[u8], before: &[u8], after: &[u8], out: &mut Vec<u8>) {
    if before == after {
        out.extend_from_slice(stored);
    } else if stored == before || (edited == Edited::Part && id(before) != id(after)) {
        out.extend_from_slice(after);
    } else if let (Some(stored), Some(before), Some(after)) =
        (pairs(stored), pairs(before), pairs(after))
    {
        merge_maps(&stored, &before, &after, out);
    } else if let (Some(stored), Some(before), Some(after)) =
        (elements(stored), elements(before), elements(after))
    {
        merge_arrays(&stored, &before, &after, out);
    } else {
        out.extend_from_slice(after);
    }
}

fn merge_maps(stored: &[Pair<'_>], before: &[Pair<'_>], after: &[Pair<'_>], out: &mut Vec<u8>) {
    let (in_stored, in_before, in_after) = (by_key(stored), by_key(before), by_key(after));
    let Ok(()) = Shape::Map.write_counted(out, |out| {
        let mut len = 0;
        for (key, stored) in stored {
            let (before, after) = (in_before.get(&Key::of(key)), in_after.get(&Key::of(key)));
            if before.is_some() && after.is_none() {
                continue;
            }
            len += 1;
            out.extend_from_slice(key);
            match (before, after) {
                (Some(before), Some(after)) => merge(Edited::Part, stored, before, after, out),
                (_, after) => out.extend_from_slice(after.unwrap_or(stored)),
            }
        }
        for (key, value) in after.iter().filter(|(key, _)| !in_stored.contains_key(&Key::of(key))) {
            len += 1;
            out.extend_from_slice(key);
            out.extend_from_slice(value);
        }
        Ok::<_, Infallible>(len)
    });
}

fn merge_arrays(stored: &[&[u8]], before: &[&[u8]], after: &[&[u8]], out: &mut Vec<u8>) {
    let read_from = sources(stored, before);
    let mut edited_from = Matching::new(before, after);
    edited_from.by_mark(first_field, |_, _| true);
    // What is left was edited in place, unless it has an id, which would have matched.
    edited_from.by_position(|_, after| id(after).is_none());

    Shape::Array.write_header(after.len(), out);
    for (after, origin) in after.iter().zip(edited_from.found) {
        match origin.and_then(|origin| Some((stored[read_from[origin]?], before[origin]))) {
            Some((stored, before)) => merge(Edited::Part, stored, before, after, out),
            None => out.extend_from_slice(after),
        }
    }
}

/// For each element of `seen`, the stored one that it was decoded from. Position alone does not
/// tell: a set is encoded in another order than it was read.
fn sources(stored: &[&[u8]], seen: &[&[u8]]) -> Vec<Option<usize>> {
    let mut matching = Matching::new(stored, seen);
    matching.by_position(reads_as);
    matching.by_mark(first_field, reads_as);
    matching.found
}

/// Whether `seen` could be `stored` after a trip through a struct.
fn reads_as(stored: &[u8], seen: &[u8]) -> bool {
    let number = |value| match peek(value)? {
        Token::Int(number) => Some(number as f32),
        Token::F32(number) => Some(number),
        Token::F64(number) => Some(number as f32),
        _ => None,
    };
    if let (Some(stored), Some(seen)) = (pairs(stored), pairs(seen)) {
        let stored = by_key(&stored);
        let mut shared = seen
            .iter()
            .filter_map(|(key, seen)| Some((stored.get(&Key::of(key))?, seen)))
            .peekable();
        (seen.is_empty() || shared.peek().is_some())
            && shared.all(|(stored, seen)| reads_as(stored, seen))
    } else if let (Some(stored), Some(seen)) = (elements(stored), elements(seen)) {
        stored.len() == seen.len() && !sources(&stored, &seen).contains(&None)
    } else if let Some(Token::F32(_) | Token::F64(_)) = peek(seen) {
        number(stored) == number(seen)
    } else {
        same(stored, seen)
    }
}

fn id(value: &[u8]) -> Option<&[u8]> {
    pairs(value)?.into_iter().find(|(key, _)| Key::of(key) == Key::Text(b"id")).map(|(_, id)| id)
}

fn first_field(value: &[u8]) -> Option<&[u8]> {
    pairs(value)?.first().map(|(_, value)| *value)
}

/// Finds for each new element the old one that it is, from the surest evidence to the weakest.
struct Matching<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    found: Vec<Option<usize>>,
    taken: Vec<bool>,
    /// Whether each pair at one position has been considered.
    tried_positions: bool,
}

impl<'a> Matching<'a> {
    /// Starts with the elements that are equal, or have the same id.
    fn new(old: &'a [&'a [u8]], new: &'a [&'a [u8]]) -> Self {
        let (found, taken) = (vec![None; new.len()], vec![false; old.len()]);
        let mut matching = Self { old, new, found, taken, tried_positions: false };
        matching.by_mark(|value| Some(value), |_, _| true);
        matching.by_mark(id, |_, _| true);
        matching
    }

    /// Pairs elements with the same `mark`, in order, if they `fit`.
    fn by_mark(&mut self, mark: fn(&[u8]) -> Option<&[u8]>, fit: fn(&[u8], &[u8]) -> bool) {
        let mut free = foldhash::HashMap::<&[u8], Vec<usize>>::default();
        for index in (0..self.old.len()).rev().filter(|index| !self.taken[*index]) {
            if let Some(mark) = mark(self.old[index]) {
                free.entry(mark).or_default().push(index);
            }
        }
        for at in 0..self.new.len() {
            let candidate = self.found[at]
                .is_none()
                .then(|| free.get_mut(mark(self.new[at])?)?.pop())
                .flatten();
            // Trying a pair twice would double the work at each level of nesting.
            if let Some(index) = candidate.filter(|index| !(self.tried_positions && *index == at)) {
                self.pair(index, at, fit);
            }
        }
    }

    fn by_position(&mut self, fit: fn(&[u8], &[u8]) -> bool) {
        self.tried_positions = self.old.len() == self.new.len();
        if self.tried_positions {
            (0..self.new.len()).for_each(|at| self.pair(at, at, fit));
        }
    }

    fn pair(&mut self, index: usize, at: usize, fit: fn(&[u8], &[u8]) -> bool) {
        if self.found[at].is_none() && !self.taken[index] && fit(self.old[index], self.new[at]) {
            (self.found[at], self.taken[index]) = (Some(index), true);
        }
    }
}
