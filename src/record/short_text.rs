//! A string that is cheap to clone, and needs no allocation while it is short.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrayvec::ArrayString;
use serde::de::{Deserialize, Deserializer};
use serde::ser::{Serialize, Serializer};

/// Enough for a player's address with a UUID in it, and fits the whole type in a cache line.
const INLINE: usize = 56;

/// Every commit looks its address up in several maps. With the text inline, none of them has a
/// pointer to follow.
#[derive(Clone)]
pub(super) enum ShortText {
    Inline(ArrayString<INLINE>),
    Shared(Arc<str>),
}

impl ShortText {
    pub(super) fn concat(parts: &[&str]) -> Self {
        let mut inline = ArrayString::new();
        match parts.iter().try_for_each(|part| inline.try_push_str(part)) {
            Ok(()) => Self::Inline(inline),
            Err(_) => Self::Shared(parts.concat().into()),
        }
    }

    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Inline(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl PartialEq for ShortText {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for ShortText {}

impl PartialOrd for ShortText {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ShortText {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for ShortText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Debug for ShortText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for ShortText {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for ShortText {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self::concat(&[Deserialize::deserialize(input)?]))
    }
}
