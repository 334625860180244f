//! Compares two values by path.

use super::blob::Blob;
use super::document::Document;
use super::patch::{Change, Patch};
use super::path::Path;
use super::token::{Key, Pair, Token, by_key, elements, pairs, peek};

/// Whether two encodings hold the same data.
pub(super) fn same(a: &[u8], b: &[u8]) -> bool {
    if a == b {
        return true;
    }
    let bits = |token| match token {
        Token::F32(float) => Some(f64::from(float).to_bits()),
        Token::F64(float) => Some(float.to_bits()),
        _ => None,
    };
    match (peek(a), peek(b)) {
        (Some(Token::Array(m)), Some(Token::Array(n))) if m == n => {
            let (a, b) = (elements(a).unwrap_or_default(), elements(b).unwrap_or_default());
            a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Some(Token::Map(m)), Some(Token::Map(n))) if m == n => {
            let (a, b) = (pairs(a).unwrap_or_default(), by_key(&pairs(b).unwrap_or_default()));
            a.iter().all(|(key, a)| b.get(&Key::of(key)).is_some_and(|b| same(a, b)))
        }
        (Some(a), Some(b)) => {
            a == b && bits(a) == bits(b) || bits(a).is_some() && bits(a) == bits(b)
        }
        _ => false,
    }
}

pub(super) fn diff(old: &[u8], new: &[u8]) -> Patch {
    let mut changes = Changes(Vec::new());
    changes.compare(&Path::root, old, new);
    changes.0.into()
}

struct Changes(Vec<Change>);

impl Changes {
    fn record(&mut self, path: Path, old: Option<&[u8]>, new: Option<&[u8]>) {
        // Copied, so that a small change does not keep a large value alive.
        let copy = |bytes| Document::of_blob(Blob::copy_of(bytes));
        self.0.push(Change { path, old: old.map(copy), new: new.map(copy) });
    }

    fn compare(&mut self, path: &dyn Fn() -> Path, old: &[u8], new: &[u8]) {
        if old == new {
            return;
        }
        let nameable = |pairs: &Vec<Pair<'_>>| {
            !pairs.iter().any(|(key, _)| matches!(Key::of(key), Key::Other(_)))
        };
        if let (Some(old), Some(new)) = (pairs(old).filter(nameable), pairs(new).filter(nameable)) {
            self.compare_maps(&path(), &old, &new);
        } else if let (Some(old), Some(new)) = (elements(old), elements(new)) {
            self.compare_arrays(&path(), &old, &new);
        } else if !same(old, new) {
            self.record(path(), Some(old), Some(new));
        }
    }

    fn compare_maps(&mut self, path: &Path, old: &[Pair<'_>], new: &[Pair<'_>]) {
        let (old_by_key, new_by_key) = (by_key(old), by_key(new));
        // Digits need no marker while the map has keys, all of one type. Removals come last,
        // so that it never runs empty before an addition.
        let key_type = |(key, _): &Pair<'_>| matches!(Key::of(key), Key::Int(_));
        let plain = old.first().is_some_and(|first| {
            old.iter().chain(new).all(|pair| key_type(pair) == key_type(first))
        });
        let child = |key| path.clone().through(Key::of(key), plain);
        for (key, value) in new {
            match old_by_key.get(&Key::of(key)) {
                Some(before) => self.compare(&|| child(key), before, value),
                None => self.record(child(key), None, Some(value)),
            }
        }
        for (key, value) in old.iter().filter(|(key, _)| !new_by_key.contains_key(&Key::of(key))) {
            self.record(child(key), Some(value), None);
        }
    }

    /// Elements present on both sides anchor the comparison, so that removing the first item of
    /// an inventory is one change, not a change to every later item.
    fn compare_arrays(&mut self, path: &Path, old: &[&[u8]], new: &[&[u8]]) {
        let (mut old_at, mut new_at) = (0, 0);
        for (old_end, new_end) in anchors(old, new).into_iter().chain([(old.len(), new.len())]) {
            let paired = (old_end - old_at).min(new_end - new_at);
            for (offset, index) in (new_at..new_at + paired).enumerate() {
                self.compare(&|| path.clone().index(index), old[old_at + offset], new[index]);
            }
            for (index, added) in new.iter().enumerate().take(new_end).skip(new_at + paired) {
                self.record(path.clone().index(index), None, Some(added));
            }
            for (offset, removed) in old[old_at + paired..old_end].iter().enumerate().rev() {
                self.record(path.clone().index(new_end + offset), Some(removed), None);
            }
            (old_at, new_at) = (old_end + 1, new_end + 1);
        }
    }
}

/// Rising pairs of positions at which `old` and `new` hold the same bytes.
fn anchors(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    // A list of numbers that kept its length is a table: position is what matters there.
    let is_container = |value: &&[u8]| matches!(peek(value), Some(Token::Array(_) | Token::Map(_)));
    if old.len() == new.len() && !old.iter().any(is_container) {
        return Vec::new();
    }
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail =
        old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);

    // Between head and tail, only an element that `old` has once can anchor.
    let mut positions = foldhash::HashMap::<&[u8], Option<usize>>::default();
    for (index, value) in old.iter().enumerate().take(old_end).skip(head) {
        positions.entry(value).and_modify(|seen| *seen = None).or_insert(Some(index));
    }
    let position = |new_at: usize| Some((positions.get(new[new_at]).copied()??, new_at));
    let middle = longest_rising(&(head..new_end).filter_map(position).collect::<Vec<_>>());
    let tail = (0..tail).map(|offset| (old_end + offset, new_end + offset));
    (0..head).map(|index| (index, index)).chain(middle).chain(tail).collect()
}

/// The longest choice of `pairs`, in order, whose first numbers rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length so far, the pair with the lowest number that ends a choice of that length.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, (number, _)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].0 < *number);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let back = std::iter::successors(ends.last().copied(), |index| previous[*index]);
    let mut chosen: Vec<_> = back.map(|index| pairs[index]).collect();
    chosen.reverse();
    chosen
}
