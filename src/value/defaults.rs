//! The starting value of a record, and the fields that older records get from it.

use serde::Serialize;

use super::document::Document;
use super::limits::Limits;
use super::path::Path;
use super::token::{Key, Shape, Token, elements, pairs, peek};
use super::tree::Tree;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(crate) struct Defaults {
    value: Document,
    fields: Vec<DefaultField>,
}

#[derive(Clone)]
struct DefaultField {
    path: Path,
    value: Document,
    /// Its own fields, if it is a struct.
    inner: Vec<DefaultField>,
}

impl Defaults {
    pub(crate) fn empty() -> Self {
        let mut map = Vec::new();
        Shape::Map.write_header(0, &mut map);
        Self { value: Document::trusted(map.into()), fields: Vec::new() }
    }

    pub(crate) fn new<T: Serialize>(defaults: &T, limits: &Limits) -> Result<Self> {
        let value = Document::encode_at("", defaults, limits)?;
        if !value.is_map() {
            return Err(Error::invalid("the defaults must be a struct or a map"));
        }
        let positional = rmp_serde::to_vec(defaults).map_err(Error::invalid)?;
        let fields = fields(&Path::root(), &value, &positional);
        Ok(Self { value, fields })
    }

    pub(crate) fn value(&self) -> &Document {
        &self.value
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
        fill(&self.fields, &mut tree)?;
        Ok(tree)
    }
}

/// Goes into structs but not into maps: refilling a map would hand out again the starter item
/// that a player has sold. In the `positional` encoding, only structs turn into arrays.
fn fields(path: &Path, named: &Document, positional: &[u8]) -> Vec<DefaultField> {
    let named_pairs = pairs(named.as_msgpack()).unwrap_or_default();
    let positional = elements(positional)
        .or_else(|| Some(pairs(positional)?.into_iter().map(|(_, value)| value).collect()))
        .unwrap_or_default();
    let nameable = named_pairs
        .into_iter()
        .zip(positional)
        .filter(|((key, _), _)| !matches!(Key::of(key), Key::Other(_)));
    nameable
        .map(|((key, value), positional)| {
            let path = path.clone().through(Key::of(key), false);
            let value = Document::trusted(named.bytes().slice_ref(value));
            let is_struct = value.is_map() && matches!(peek(positional), Some(Token::Array(_)));
            let inner = if is_struct { fields(&path, &value, positional) } else { Vec::new() };
            DefaultField { path, value, inner }
        })
        .collect()
}

fn fill(fields: &[DefaultField], tree: &mut Tree) -> Result<()> {
    for field in fields {
        match tree.get(field.path.as_str())? {
            None => tree.set(field.path.as_str(), &field.value)?,
            Some(stored) if stored.is_map() => fill(&field.inner, tree)?,
            Some(_) => {}
        }
    }
    Ok(())
}
