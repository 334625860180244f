//! Moves documents through any serde format. Text formats get the tags of `json`.

use std::fmt;

use rmp::encode as write;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};

use super::document::Document;
use super::json::{self, BYTES_TAG, MAP_TAG};
use super::limits::Limits;
use super::native;
use super::token::{Key, Shape, Token, elements, pairs, peek, take_token};

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Encoded(self.as_msgpack()).serialize(serializer)
    }
}

struct Encoded<'a>(&'a [u8]);

impl Serialize for Encoded<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let broken = || ser::Error::custom("the document is not valid MessagePack");
        let is_text = native::is_text(out.is_human_readable());
        match peek(self.0).ok_or_else(broken)? {
            Token::Nil => out.serialize_unit(),
            Token::Bool(flag) => out.serialize_bool(flag),
            Token::Int(number) => match u64::try_from(number) {
                Ok(number) => out.serialize_u64(number),
                Err(_) => out.serialize_i64(number as i64),
            },
            // Text is read back as f64, and the short form of an f32 would be another number.
            Token::F32(float) if is_text => out.serialize_f64(float.into()),
            Token::F32(float) => out.serialize_f32(float),
            Token::F64(float) => out.serialize_f64(float),
            Token::Str(text) => out.serialize_str(str::from_utf8(text).map_err(|_| broken())?),
            Token::Bin(bytes) if is_text => out.collect_map([(BYTES_TAG, json::base64(bytes))]),
            Token::Bin(bytes) => out.serialize_bytes(bytes),
            Token::Array(_) => {
                out.collect_seq(elements(self.0).ok_or_else(broken)?.into_iter().map(Encoded))
            }
            Token::Map(_) => {
                let pairs = pairs(self.0).ok_or_else(broken)?;
                let tagged = is_text
                    && (pairs.iter().any(|(key, _)| !matches!(Key::of(key), Key::Text(_)))
                        || meaning_in_text(self.0).is_some());
                let pairs = pairs.into_iter().map(|(key, value)| (Encoded(key), Encoded(value)));
                if tagged {
                    out.collect_map([(MAP_TAG, pairs.collect::<Vec<_>>())])
                } else {
                    out.collect_map(pairs)
                }
            }
        }
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut out = Vec::new();
        let is_text = native::is_text(input.is_human_readable());
        Transcoder::new(&mut out, is_text, &Limits::MAX).deserialize(input)?;
        Self::from_msgpack(out).map_err(de::Error::custom)
    }
}

/// With its `arbitrary_precision` feature, which any crate in a build can turn on, serde_json
/// presents a number as a map with this one key.
const JSON_NUMBER_KEY: &[u8] = b"$serde_json::private::Number";

/// Writes whatever a deserializer presents as MessagePack.
pub(super) struct Transcoder<'a> {
    out: &'a mut Vec<u8>,
    is_text: bool,
    limits: &'a Limits,
    depth: usize,
}

impl<'a> Transcoder<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>, is_text: bool, limits: &'a Limits) -> Self {
        Self { out, is_text, limits, depth: 0 }
    }

    /// Stops a value that cannot fit any more. The exact check comes when it is complete.
    fn check_room<E: de::Error>(&self, added: usize) -> Result<(), E> {
        let limit = self.limits.value_bytes;
        // Until a tag is complete, it takes its name and up to half more than what it stands for.
        let tags = if self.is_text { limit / 2 + 64 * self.depth } else { 0 };
        if self.out.len() + added > limit.saturating_add(tags) {
            return Err(E::custom(format_args!("the value is over the limit of {limit} bytes")));
        }
        Ok(())
    }

    /// Writes a container. `next` writes one more entry, or says that there is none.
    fn container<E: de::Error>(
        &mut self,
        shape: Shape,
        mut next: impl FnMut(&mut Transcoder<'_>) -> Result<bool, E>,
    ) -> Result<(), E> {
        let (is_text, limits, depth) = (self.is_text, self.limits, self.depth + 1);
        // A tagged map takes three levels of JSON.
        limits.check_depth(depth / 3).map_err(E::custom)?;
        shape.write_counted(self.out, |out| {
            let mut inner = Transcoder { out, is_text, limits, depth };
            let mut len = 0;
            while next(&mut inner)? {
                inner.check_room(0)?;
                len += 1;
            }
            Ok(len)
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Transcoder<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! write_scalars {
    ($($method:ident($type:ty) => $write:ident;)*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<(), E> {
            write::$write(self.out, value).map(drop).map_err(E::custom)
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Transcoder<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    write_scalars! {
        visit_bool(bool) => write_bool;
        visit_i64(i64) => write_sint;
        visit_u64(u64) => write_uint;
        visit_f32(f32) => write_f32;
        visit_f64(f64) => write_f64;
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.check_room(text.len())?;
        write::write_str(self.out, text).map_err(E::custom)
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.check_room(bytes.len())?;
        write::write_bin(self.out, bytes).map_err(E::custom)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        write::write_nil(self.out).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        self.container(Shape::Array, |inner| Ok(seq.next_element_seed(inner)?.is_some()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let start = self.out.len();
        self.container(Shape::Map, |inner| match map.next_key_seed(&mut *inner)? {
            Some(()) => map.next_value_seed(inner).map(|()| true),
            None => Ok(false),
        })?;
        let written = &self.out[start..];
        if self.is_text
            && let Some(meant) = meaning_in_text(written)
        {
            self.out.splice(start.., meant);
        }
        Ok(())
    }
}

/// What the encoded `map` stands for when it comes from text, if not for itself.
fn meaning_in_text(map: &[u8]) -> Option<Vec<u8>> {
    json::untag(map).or_else(|| json_number(map))
}

fn json_number(mut map: &[u8]) -> Option<Vec<u8>> {
    let Token::Map(1) = take_token(&mut map)? else { return None };
    let Token::Str(JSON_NUMBER_KEY) = take_token(&mut map)? else { return None };
    let Token::Str(literal) = peek(map)? else { return None };
    rmp_serde::to_vec(&str::from_utf8(literal).ok()?.parse::<f64>().ok()?).ok()
}
