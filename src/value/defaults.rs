//! The starting value of a record, and the fields that older records get from it.
//!
//! Bytes cannot tell a field that is new from a map entry that the player has spent, or from a
//! field of another enum variant. The game's own type can, so it is asked: a value is decoded
//! into it and encoded again, to see what it has.

use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::document::Document;
use super::limits::Limits;
use super::path::Path;
use super::token::{Key, Shape, Token, pairs, peek};
use super::tree::Tree;
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Defaults {
    root: Part,
    /// A value as the game's type sees it, or `None` if it does not fit.
    view: fn(&Document) -> Option<Document>,
}

struct Part {
    path: Path,
    value: Document,
    inner: Vec<Part>,
    /// Whether the type always has this part. If it can be absent, a record that lacks it means so.
    is_field: OnceLock<bool>,
}

impl Part {
    fn new(path: Path, value: Document) -> Self {
        let child = |(key, bytes)| match Key::of(key) {
            Key::Other(_) => None,
            key => Some(Self::new(
                path.clone().through(key, false),
                Document::of_blob(value.blob().part(bytes)),
            )),
        };
        let inner = pairs(value.as_msgpack()).into_iter().flatten().filter_map(child).collect();
        Self { path, value, inner, is_field: OnceLock::new() }
    }

    fn is_in(&self, value: &Document) -> bool {
        matches!(value.get(&self.path), Ok(Some(_)))
    }
}

impl Defaults {
    pub(crate) fn empty() -> Self {
        let mut map = Vec::new();
        Shape::Map.write_header(0, &mut map);
        Self { root: Part::new(Path::root(), Document::trusted(map.into())), view: |_| None }
    }

    pub(crate) fn new<T: Serialize + DeserializeOwned>(
        defaults: &T,
        limits: &Limits,
    ) -> Result<Self> {
        let value = Document::encode_at("", defaults, limits)?;
        if !value.is_map() {
            return Err(Error::invalid("the defaults must be a struct or a map"));
        }
        value.decode::<T>()?;
        let view = |value: &Document| Document::encode(&value.decode::<T>().ok()?).ok();
        let mut typed = Self { root: Part::new(Path::root(), value), view };

        // A plain map has no type to ask, so its top-level entries stand for fields. Only a
        // struct is an array when encoded without names.
        let nameless = rmp_serde::to_vec(defaults).map_err(Error::invalid)?;
        if !matches!(peek(&nameless), Some(Token::Array(_)))
            && !typed.root.inner.iter().any(|part| typed.is_field(part))
        {
            typed.view = |_| None;
            for part in &mut typed.root.inner {
                (part.is_field, part.inner) = (true.into(), Vec::new());
            }
        }
        Ok(typed)
    }

    pub(crate) fn value(&self) -> &Document {
        &self.root.value
    }

    /// Opens `stored` with its missing fields filled in.
    pub(crate) fn fill(&self, stored: &Document, limits: Limits) -> Result<Tree> {
        if !stored.is_map() {
            return Err(Error::new(
                ErrorKind::WrongType,
                "the stored value is not a struct or a map",
            ));
        }
        let mut tree = Tree::new(stored, limits);
        self.fill_inside(&self.root, &mut tree, None)?;
        Ok(tree)
    }

    /// `seen` is the type's view of the stored value around `part`, if one could be had.
    fn fill_inside(&self, part: &Part, tree: &mut Tree, seen: Option<&Document>) -> Result<()> {
        if !self.lacks_fields(part, tree)? {
            return Ok(());
        }
        // Put among defaults, so that a missing field elsewhere does not spoil the view.
        let stored = if seen.is_none() { tree.get(part.path.as_str())? } else { None };
        let own_view =
            stored.and_then(|stored| (self.view)(&self.value().with(&part.path, &stored).ok()?));
        let seen = seen.or(own_view.as_ref());
        for inner in &part.inner {
            if tree.contains(inner.path.as_str())? {
                self.fill_inside(inner, tree, seen)?;
            } else if self.is_field(inner) && seen.is_none_or(|seen| inner.is_in(seen)) {
                tree.set(inner.path.as_str(), &inner.value)?;
            }
        }
        Ok(())
    }

    /// The quick check that spares nearly every load the decoding.
    fn lacks_fields(&self, part: &Part, tree: &mut Tree) -> Result<bool> {
        if part.inner.is_empty() || !tree.has_map_at(part.path.as_str())? {
            return Ok(false);
        }
        for inner in &part.inner {
            let lacks = if tree.contains(inner.path.as_str())? {
                self.lacks_fields(inner, tree)?
            } else {
                self.is_field(inner)
            };
            if lacks {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_field(&self, part: &Part) -> bool {
        *part.is_field.get_or_init(|| {
            let seen = self.value().without(&part.path).ok().and_then(|rest| (self.view)(&rest));
            seen.is_none_or(|seen| part.is_in(&seen))
        })
    }
}
