//! Who a record belongs to.

use std::fmt;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use uuid::Uuid;

/// A player's stable id: a number, a UUID or text. `7` and `"7"` are the same id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UserId(Box<str>);

impl UserId {
    /// The id as it appears in keys.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id as a number, if it is one.
    pub fn as_number(&self) -> Option<u64> {
        self.0.parse().ok().filter(|number: &u64| *number.to_string() == *self.0)
    }
}

macro_rules! from_printed {
    ($($type:ty),*) => {$(
        impl From<$type> for UserId {
            fn from(id: $type) -> Self {
                Self(id.to_string().into())
            }
        }
    )*};
}

from_printed!(i32, u32, i64, u64, usize, u128, Uuid, &str, String, &String, &UserId);

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// In JSON a numeric id is a number. Binary formats always get text.
impl Serialize for UserId {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match out.is_human_readable().then(|| self.as_number()).flatten() {
            Some(number) => out.serialize_u64(number),
            None => out.serialize_str(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for UserId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            input.deserialize_any(IdVisitor)
        } else {
            input.deserialize_str(IdVisitor)
        }
    }
}

struct IdVisitor;

impl Visitor<'_> for IdVisitor {
    type Value = UserId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a user id, as an integer or a string")
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<UserId, E> {
        Ok(id.into())
    }

    fn visit_i64<E: de::Error>(self, id: i64) -> Result<UserId, E> {
        Ok(id.into())
    }

    fn visit_str<E: de::Error>(self, id: &str) -> Result<UserId, E> {
        Ok(UserId(id.into()))
    }
}
