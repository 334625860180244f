//! A checked, encoded value.

use std::fmt;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::blob::Blob;
use super::check::{Flaw, check};
use super::excerpt::excerpt;
use super::limits::Limits;
use super::native::Format;
use super::patch::Patch;
use super::path::{Path, at_path, joined};
use super::tree::Tree;
use super::{diff, encode, json};
use crate::error::{Error, ErrorKind, Result, catch_panic};

/// A value as the vault stores it: MessagePack with named fields, checked and immutable.
///
/// Cloning is cheap. Two documents are equal if they hold the same data, in whatever order
/// their maps list it. It also serves as the type for "any value" in typed calls.
///
/// ```
/// use playervault::Document;
///
/// let before = Document::from_json(r#"{"coins": 5, "items": []}"#)?;
/// let after = before.with("coins", &Document::encode(&7)?)?;
/// assert_eq!(after.to_json(), r#"{"coins":7,"items":[]}"#);
/// assert_eq!(before.diff(&after).changes()[0].path.as_str(), "coins");
/// # Ok::<(), playervault::Error>(())
/// ```
#[derive(Clone)]
pub struct Document {
    bytes: Blob,
    /// Known from the check, so that applying a vault's limits needs no second scan.
    depth: Option<u16>,
}

impl Document {
    /// Encodes any serde value.
    ///
    /// # Errors
    /// `InvalidInput`, with the path, for what would not come back exactly: NaN, infinity,
    /// `Some(None)`, a repeated key, or a value past [`Limits::MAX`].
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        Self::encode_at("", value, &Limits::MAX)
    }

    /// Takes MessagePack that is already encoded, and checks it as [`encode`](Self::encode) does.
    pub fn from_msgpack(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::checked("", bytes.into().into(), &Limits::MAX)
    }

    /// Reads JSON, with `{"$bytes": base64}` for bytes and `{"$map": [[key, value], …]}` for
    /// maps whose keys are not all strings.
    ///
    /// # Errors
    /// `InvalidInput` for broken JSON, a repeated key, or an integer outside 64 bits.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_json_within(text, &Limits::MAX)
    }

    /// Decodes into your own type.
    ///
    /// # Errors
    /// `WrongType`, with the path that does not fit.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        self.decode_at("")
    }

    /// Compact JSON, which [`from_json`](Self::from_json) reads back to an equal document.
    pub fn to_json(&self) -> String {
        let _format = Format::text();
        // Every checked value has a JSON form.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The encoded bytes.
    pub fn as_msgpack(&self) -> &[u8] {
        &self.bytes
    }

    /// The part at `path`, if there is one.
    pub fn get(&self, path: impl AsRef<str>) -> Result<Option<Self>> {
        Tree::new(self, Limits::MAX).get(path.as_ref())
    }

    /// A copy with `value` at `path`. Missing maps on the way are created.
    pub fn with(&self, path: impl AsRef<str>, value: &Self) -> Result<Self> {
        self.changed(|tree| tree.set(path.as_ref(), value))
    }

    /// A copy without the part at `path`.
    pub fn without(&self, path: impl AsRef<str>) -> Result<Self> {
        self.changed(|tree| tree.remove(path.as_ref()).map(drop))
    }

    /// The changes that turn this document into `newer`.
    pub fn diff(&self, newer: &Self) -> Patch {
        diff::diff(&self.bytes, &newer.bytes)
    }

    /// A copy with `patch` applied.
    pub fn patched(&self, patch: &Patch) -> Result<Self> {
        self.changed(|tree| tree.apply(patch))
    }

    fn changed(&self, change: impl FnOnce(&mut Tree) -> Result<()>) -> Result<Self> {
        let mut tree = Tree::new(self, Limits::MAX);
        change(&mut tree)?;
        Ok(tree.document())
    }

    /// As [`diff`](Self::diff), but if applying that would be slow, with the part where things come and go
    /// as one change.
    #[cfg(feature = "server")]
    pub(crate) fn diff_within_reason(&self, newer: &Self) -> Patch {
        // Each removal moves its siblings up, so very many would take quadratic time.
        const MOST_MOVES: usize = 256;
        let patch = self.diff(newer);
        let moves =
            patch.changes().iter().filter(|change| change.old.is_none() || change.new.is_none());
        if moves.clone().count() <= MOST_MOVES {
            return patch;
        }
        let parent = |path: &str| path.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned();
        let is_within = |path: &Path, part: &str| {
            part.is_empty()
                || path.as_str().strip_prefix(part).is_some_and(|rest| rest.starts_with('/'))
        };
        let mut part =
            moves.clone().next().map(|first| parent(first.path.as_str())).unwrap_or_default();
        while !moves.clone().all(|change| is_within(&change.path, &part)) {
            part = parent(&part);
        }
        let (Ok(old @ Some(_)), Ok(new @ Some(_))) = (self.get(&part), newer.get(&part)) else {
            return patch;
        };
        let others = patch.into_iter().filter(|change| !is_within(&change.path, &part));
        others
            .chain([super::Change { path: part.as_str().into(), old, new }])
            .collect::<Vec<_>>()
            .into()
    }

    /// Wraps bytes that were checked before: read from storage, or cut from a document.
    #[cfg(feature = "server")]
    pub(crate) fn trusted(bytes: Bytes) -> Self {
        Self::of_blob(bytes.into())
    }

    pub(super) fn of_blob(bytes: Blob) -> Self {
        Self { bytes, depth: None }
    }

    /// `path`, which exists here, with the type of each numeric map key spelled out.
    #[cfg(feature = "server")]
    pub(crate) fn exact_path(&self, path: &str) -> Result<Path> {
        Tree::new(self, Limits::MAX).exact_path(path)
    }

    #[cfg(feature = "server")]
    pub(crate) fn is_map(&self) -> bool {
        matches!(super::token::peek(&self.bytes), Some(super::token::Token::Map(_)))
    }

    /// Whether it is a map or an array with something in it.
    #[cfg(feature = "server")]
    pub(crate) fn has_parts(&self) -> bool {
        super::token::peek(&self.bytes).is_some_and(|token| token.children() > 0)
    }

    #[cfg(feature = "server")]
    pub(crate) fn to_bytes(&self) -> Bytes {
        self.bytes.to_bytes()
    }

    pub(super) fn blob(&self) -> &Blob {
        &self.bytes
    }

    /// Encodes a value bound for `path`, which errors then name.
    pub(crate) fn encode_at<T: Serialize + ?Sized>(
        path: &str,
        value: &T,
        limits: &Limits,
    ) -> Result<Self> {
        let (out, outcome) = encode::encode(value, limits);
        match outcome {
            Ok(()) => Self::checked(path, out.into(), limits),
            Err(error) => {
                // The output stops at the fault, so a scan of it ends at the fault's path.
                let inner = check(&out, limits).err().map(|flaw| flaw.path).unwrap_or_default();
                Err(at_path(error, joined(&excerpt(path), &inner).as_str()))
            }
        }
    }

    /// Reads JSON, and gives up as soon as it is clearly past `limits`.
    pub(crate) fn from_json_within(text: &str, limits: &Limits) -> Result<Self> {
        Self::checked("", json::to_msgpack(text, limits)?.into(), limits)
    }

    /// Decodes a value found at `path`, which errors then name.
    pub(crate) fn decode_at<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let _format = Format::native();
        let reader =
            || rmp_serde::Deserializer::from_read_ref(self.as_msgpack()).with_human_readable();
        catch_panic("decoding the value", || {
            // Tracking the path is slow, so only a second try does it.
            T::deserialize(&mut reader())
                .or_else(|_| serde_path_to_error::deserialize(&mut reader()))
        })?
        .map_err(|error| {
            let inner = error.path().iter().fold(Path::root(), |path, segment| match segment {
                Segment::Seq { index } => path.index(*index),
                Segment::Map { key } | Segment::Enum { variant: key } => {
                    path.through(super::token::Key::Text(key.as_bytes()), true)
                }
                Segment::Unknown => path,
            });
            let wanted = std::any::type_name::<T>();
            let cause = match error.into_inner() {
                rmp_serde::decode::Error::TypeMismatch(marker) => {
                    format!("it has {}", super::token::describe(marker))
                }
                other => other.to_string(),
            };
            let message = format_args!("the stored value does not fit {wanted}: {cause}");
            at_path(Error::new(ErrorKind::WrongType, message), joined(path, &inner).as_str())
        })
    }

    fn checked(path: &str, bytes: Blob, limits: &Limits) -> Result<Self> {
        limits.check_size(bytes.len()).map_err(|error| at_path(error, path))?;
        match check(&bytes, limits) {
            Ok(depth) => Ok(Self { bytes, depth: u16::try_from(depth).ok() }),
            Err(Flaw { path: inner, error }) => Err(at_path(error, joined(path, &inner).as_str())),
        }
    }

    /// Checks that this document is within `limits` when it sits inside `levels` containers.
    pub(crate) fn check_limits(&self, limits: &Limits, levels: usize) -> Result<()> {
        limits.check_size(self.bytes.len())?;
        let depth = match self.depth {
            Some(depth) => depth.into(),
            None => check(&self.bytes, limits)
                .map_err(|flaw| at_path(flaw.error, flaw.path.as_str()))?,
        };
        limits.check_depth(depth + levels)
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        diff::same(&self.bytes, &other.bytes)
    }
}

impl Eq for Document {}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_json())
    }
}
