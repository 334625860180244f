//! Carries an edit of a struct over to the stored value, keeping what the struct does not know.

use std::convert::Infallible;

use super::document::Document;
use super::token::{Key, Pair, Shape, by_key, elements, pairs};

/// `before` is `stored` as the struct saw it, and `after` is the struct once edited.
pub(crate) fn merge_edit(stored: &Document, before: &Document, after: &Document) -> Document {
    let mut out = Vec::with_capacity(stored.as_msgpack().len());
    let sides = Sides {
        stored: stored.as_msgpack(),
        before: before.as_msgpack(),
        after: after.as_msgpack(),
    };
    sides.merge(Pairing::Certain, &mut out);
    Document::trusted(out.into())
}

/// Whether `stored` and `before` are surely the same thing. Inside an array they may not be:
/// a set is encoded in another order than it was read.
#[derive(Clone, Copy, PartialEq)]
enum Pairing {
    Certain,
    ByPosition,
}

#[derive(Clone, Copy)]
struct Sides<'a> {
    stored: &'a [u8],
    before: &'a [u8],
    after: &'a [u8],
}

impl Sides<'_> {
    fn merge(self, pairing: Pairing, out: &mut Vec<u8>) {
        let Self { stored, before, after } = self;
        if before == after && pairing == Pairing::Certain {
            out.extend_from_slice(stored);
        } else if stored == before {
            out.extend_from_slice(after);
        } else if let (Some(stored), Some(before), Some(after)) =
            (pairs(stored), pairs(before), pairs(after))
        {
            merge_maps(&stored, &before, &after, pairing, out);
        } else if let (Some(stored), Some(before), Some(after)) =
            (elements(stored), elements(before), elements(after))
            && stored.len() == before.len()
        {
            Shape::Array.write_header(after.len(), out);
            for (after, origin) in after.iter().zip(origins(&before, &after)) {
                match origin {
                    Some(i) => Sides { stored: stored[i], before: before[i], after }
                        .merge(Pairing::ByPosition, out),
                    None => out.extend_from_slice(after),
                }
            }
        } else {
            out.extend_from_slice(after);
        }
    }
}

fn merge_maps(
    stored: &[Pair<'_>],
    before: &[Pair<'_>],
    after: &[Pair<'_>],
    pairing: Pairing,
    out: &mut Vec<u8>,
) {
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
                (Some(before), Some(after)) => Sides { stored, before, after }.merge(pairing, out),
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

/// For each element of `after`, the element of `before` that it came from, if any.
fn origins<'a>(before: &[&'a [u8]], after: &[&'a [u8]]) -> Vec<Option<usize>> {
    let whole = |value: &'a [u8]| Some(value);
    let identity = |value: &'a [u8]| {
        let fields = pairs(value)?;
        let id = fields.iter().find(|(key, _)| Key::of(key) == Key::Text(b"id"));
        id.or(fields.first()).map(|(_, value)| *value)
    };
    let mut origins = vec![None; after.len()];
    let mut taken = vec![false; before.len()];
    for trait_of in [&whole as &dyn Fn(&'a [u8]) -> Option<&'a [u8]>, &identity] {
        let mut free = foldhash::HashMap::<&[u8], Vec<usize>>::default();
        for (index, value) in before.iter().enumerate().rev().filter(|(index, _)| !taken[*index]) {
            if let Some(mark) = trait_of(value) {
                free.entry(mark).or_default().push(index);
            }
        }
        for (origin, value) in origins.iter_mut().zip(after).filter(|(origin, _)| origin.is_none())
        {
            *origin = trait_of(value).and_then(|mark| free.get_mut(mark)?.pop());
            if let Some(index) = *origin {
                taken[index] = true;
            }
        }
    }
    // What is left was edited in place, unless it has an id, which would have matched above.
    let has_id = |value: &[u8]| {
        pairs(value).is_some_and(|fields| by_key(&fields).contains_key(&Key::Text(b"id")))
    };
    if before.len() == after.len() {
        for (index, origin) in origins.iter_mut().enumerate() {
            if origin.is_none() && !taken[index] && !has_id(after[index]) {
                *origin = Some(index);
            }
        }
    }
    origins
}
