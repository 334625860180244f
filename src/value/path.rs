//! Addresses inside a value.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use super::excerpt::excerpt;
use super::limits::Limits;
use super::token::Key;
use crate::error::{Error, Result};

/// A place inside a value, such as `inventory/3/count`. The empty path is the whole value.
///
/// Calls that take a path also take plain text. Build a `Path` when a part comes from a player
/// or may look like a number, so that it stays one map key.
///
/// In text, `~0` stands for `~` and `~1` for `/`. Digits name an array index or whichever map key
/// exists; `~s17` is only the string key `"17"`, and `~i17` only the integer key.
///
/// ```
/// use playervault::Path;
///
/// let path = Path::root().key("pets").key("AC/DC").index(0);
/// assert_eq!(path.as_str(), "pets/AC~1DC/0");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(String);

impl Path {
    /// The whole value.
    pub fn root() -> Self {
        Self::default()
    }

    /// Goes into a struct field or a string key. Any text is safe here.
    pub fn key(self, key: &str) -> Self {
        let mut path = self.separated(key.len());
        if key.is_empty() || integer(key).is_some() {
            path.push_str("~s");
        }
        if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
            path.push_str(&key.replace('~', "~0").replace('/', "~1"));
        } else {
            path.push_str(key);
        }
        Self(path)
    }

    /// Goes into an array element.
    pub fn index(self, index: usize) -> Self {
        self.then(index)
    }

    /// Goes into an integer key, as of a `HashMap<u32, _>`.
    pub fn number(self, key: impl Into<i128>) -> Self {
        self.then(format_args!("~i{}", key.into()))
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn then(self, segment: impl fmt::Display) -> Self {
        use fmt::Write;
        let mut path = self.separated(0);
        let _ = write!(path, "{segment}");
        Self(path)
    }

    /// The text, ready for a further segment of `len` bytes.
    fn separated(mut self, len: usize) -> String {
        const USUAL_LEN: usize = 32;
        if self.0.is_empty() {
            self.0.reserve(len.max(USUAL_LEN));
        } else {
            self.0.push('/');
        }
        self.0
    }

    /// Goes into `key`, leaving out the marker on digits if `plain`. Stays put on a key that
    /// paths cannot name.
    pub(super) fn through(self, key: Key<'_>, plain: bool) -> Self {
        match key {
            Key::Text(text) => {
                let text = String::from_utf8_lossy(text);
                if plain && integer(&text).is_some() { self.then(text) } else { self.key(&text) }
            }
            Key::Int(number) if plain => self.then(number),
            Key::Int(number) => self.number(number),
            Key::Other(_) => self,
        }
    }
}

impl From<&str> for Path {
    fn from(text: &str) -> Self {
        Self(text.strip_prefix('/').unwrap_or(text).to_owned())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A path with the type of what is there, so that the compiler checks each use.
///
/// ```
/// const COINS: playervault::Field<u64> = playervault::Field::new("wallet/coins");
/// ```
pub struct Field<T> {
    path: &'static str,
    value: PhantomData<fn(T) -> T>,
}

impl<T> Field<T> {
    /// The field at `path`.
    pub const fn new(path: &'static str) -> Self {
        Self { path, value: PhantomData }
    }
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

impl<T> fmt::Debug for Field<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Field").field(&self.path).finish()
    }
}

impl<T> AsRef<str> for Field<T> {
    fn as_ref(&self) -> &str {
        self.path
    }
}

impl AsRef<str> for Path {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// A path at which a `T` may be read or written: text, a [`Path`], or a [`Field<T>`].
pub trait PathTo<T>: AsRef<str> {}

impl<T> PathTo<T> for Field<T> {}
impl<T> PathTo<T> for &str {}
impl<T> PathTo<T> for String {}
impl<T> PathTo<T> for &String {}
impl<T> PathTo<T> for Path {}
impl<T> PathTo<T> for &Path {}

/// One step of a path.
#[derive(Debug)]
pub(super) enum Segment<'a> {
    Text(Cow<'a, str>),
    Int(i128),
    /// An index, or a map key of either type.
    Digits(&'a str, i128),
}

impl<'a> Segment<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::invalid("the path has an empty part; the empty key is written ~s"));
        }
        if let Some(number) = integer(text) {
            return Ok(Segment::Digits(text, number));
        }
        if text.bytes().all(|byte| byte != b'~') {
            return Ok(Segment::Text(text.into()));
        }
        if let Some(number) = text.strip_prefix("~i").and_then(integer) {
            return Ok(Segment::Int(number));
        }
        let text = text.strip_prefix("~s").unwrap_or(text);
        if text.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
            return Err(Error::invalid("the path has a stray ~; a ~ in a key is written ~0"));
        }
        Ok(Segment::Text(text.replace("~1", "/").replace("~0", "~").into()))
    }
}

/// The steps of a path that are still to be taken.
#[derive(Clone)]
pub(super) struct Segments<'a>(Option<&'a str>);

impl<'a> Segments<'a> {
    pub(super) fn of(path: &'a str) -> Self {
        Self(Some(path.strip_prefix('/').unwrap_or(path)).filter(|path| !path.is_empty()))
    }

    pub(super) fn len(&self) -> usize {
        self.0.map_or(0, |rest| 1 + rest.bytes().filter(|byte| *byte == b'/').count())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }
}

impl<'a> Iterator for Segments<'a> {
    type Item = Result<Segment<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.0.take()?;
        let end = rest.bytes().position(|byte| byte == b'/').unwrap_or(rest.len());
        self.0 = rest.get(end + 1..);
        Some(Segment::parse(&rest[..end]))
    }
}

/// Reads an integer that MessagePack can hold, only in the form in which it prints.
pub(crate) fn integer(text: &str) -> Option<i128> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if text != "0" && !matches!(digits.as_bytes().first(), Some(b'1'..=b'9')) {
        return None;
    }
    let range = i128::from(i64::MIN)..=i128::from(u64::MAX);
    text.parse().ok().filter(|number| range.contains(number))
}

/// A size that any value with something at `path` has at least, as it holds the path's keys.
pub(super) fn least_size(path: &str) -> usize {
    // An index is not stored, and an escape takes two bytes for one.
    const LONGEST_NUMBER: usize = "/~i-9223372036854775808".len();
    path.len().saturating_sub(LONGEST_NUMBER * Limits::MAX.depth) / 2
}

/// Names `path` in `error`.
pub(super) fn at_path(error: Error, path: &str) -> Error {
    if path.is_empty() { error } else { error.about(format_args!("at {:?}", excerpt(path))) }
}

/// `inner`, which is relative to `outer`, from the root.
pub(super) fn joined(outer: &str, inner: &Path) -> Path {
    let outer = Path::from(outer);
    if inner.0.is_empty() { outer } else { outer.then(inner) }
}
