//! Takes private parts out of values and changes.

use super::document::Document;
use super::patch::Change;
use super::path::{Segment, Segments, at_path, integer};
use super::token::{Key, Shape, elements, pairs};
use crate::error::{Error, Result};

/// Paths to hide. Where one is ambiguous, it hides all that it could mean.
#[derive(Default)]
pub(crate) struct Hidden(Vec<Vec<Part>>);

enum Part {
    /// `*`.
    Any,
    /// A map key of either type. If it is a number it is also every element of an array, since
    /// elements move.
    Named(String),
}

/// One step into a value.
#[derive(Clone, Copy)]
enum Step<'a> {
    Element,
    Key(Key<'a>),
}

/// What is left of each path that leads inside some value.
type Inside<'a> = Vec<&'a [Part]>;

impl Hidden {
    pub(crate) fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let part = |segment| match segment {
            Segment::Text(text) if text == "*" => Part::Any,
            Segment::Text(text) => Part::Named(text.into()),
            Segment::Int(number) | Segment::Digits(_, number) => Part::Named(number.to_string()),
        };
        let parse = |path| {
            let parts: Result<Vec<_>> =
                Segments::of(path).map(|segment| segment.map(part)).collect();
            Some(parts.map_err(|error| at_path(error, path))?)
                .filter(|parts| !parts.is_empty())
                .ok_or_else(|| Error::invalid("the whole record cannot be private"))
        };
        paths.into_iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn public_part(&self, value: &Document) -> Document {
        strip(value, &self.at_root())
    }

    /// What may be seen of `change`, if anything. In its path, only an index may be bare digits.
    pub(crate) fn public_change(&self, change: Change) -> Option<Change> {
        let mut inside = self.at_root();
        for segment in Segments::of(change.path.as_str()) {
            let segment = segment.ok()?;
            let step = match &segment {
                Segment::Digits(..) => Step::Element,
                Segment::Int(number) => Step::Key(Key::Int(*number)),
                Segment::Text(text) => Step::Key(Key::Text(text.as_bytes())),
            };
            inside = enter(&inside, step)?;
        }
        if inside.is_empty() {
            return Some(change);
        }
        let [old, new] = [change.old, change.new].map(|value| Some(strip(&value?, &inside)));
        (old != new).then_some(Change { path: change.path, old, new })
    }

    fn at_root(&self) -> Inside<'_> {
        self.0.iter().map(Vec::as_slice).collect()
    }
}

impl Part {
    fn matches(&self, step: Step<'_>) -> bool {
        let Self::Named(name) = self else { return true };
        match step {
            Step::Element => integer(name).is_some(),
            Step::Key(Key::Text(text)) => name.as_bytes() == text,
            Step::Key(Key::Int(number)) => integer(name) == Some(number),
            Step::Key(Key::Other(_)) => false,
        }
    }
}

/// `None` if all that `step` leads to is hidden.
fn enter<'a>(inside: &[&'a [Part]], step: Step<'_>) -> Option<Inside<'a>> {
    let matching = inside
        .iter()
        .filter_map(|parts| parts.split_first())
        .filter(|(first, _)| first.matches(step));
    matching.map(|(_, rest)| (!rest.is_empty()).then_some(rest)).collect()
}

fn strip(value: &Document, inside: &[&[Part]]) -> Document {
    if inside.is_empty() {
        return value.clone();
    }
    let mut out = Vec::with_capacity(value.as_msgpack().len());
    write_stripped(value.as_msgpack(), inside, &mut out);
    Document::trusted(out.into())
}

fn write_stripped(value: &[u8], inside: &[&[Part]], out: &mut Vec<u8>) {
    if inside.is_empty() {
        out.extend_from_slice(value);
    } else if let Some(pairs) = pairs(value) {
        let shown = |(key, value)| Some((key, value, enter(inside, Step::Key(Key::of(key)))?));
        let shown: Vec<_> = pairs.into_iter().filter_map(shown).collect();
        Shape::Map.write_header(shown.len(), out);
        for (key, value, inside) in shown {
            out.extend_from_slice(key);
            write_stripped(value, &inside, out);
        }
    } else if let Some(elements) = elements(value) {
        let Some(inside) = enter(inside, Step::Element) else {
            return Shape::Array.write_header(0, out);
        };
        Shape::Array.write_header(elements.len(), out);
        elements.into_iter().for_each(|element| write_stripped(element, &inside, out));
    } else {
        out.extend_from_slice(value);
    }
}
