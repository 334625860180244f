//! Walks MessagePack in place, without building values.

use std::hash::{Hash, Hasher};
use std::iter;

use rmp::Marker;

/// One scalar, or the header of a container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Nil,
    Bool(bool),
    Int(i128),
    F32(f32),
    F64(f64),
    Str(&'a [u8]),
    Bin(&'a [u8]),
    Array(usize),
    Map(usize),
}

impl Token<'_> {
    /// How many values follow as part of this one.
    pub(super) fn children(self) -> usize {
        match self {
            Token::Array(len) => len,
            Token::Map(len) => len.saturating_mul(2),
            _ => 0,
        }
    }
}

/// Takes the next token off `input`. `None` if it is cut short or of an extension type.
// Always inlined, so that a caller that only skips does not pay for building the token.
#[inline(always)]
pub(super) fn take_token<'a>(input: &mut &'a [u8]) -> Option<Token<'a>> {
    macro_rules! number {
        ($type:ty) => {{
            let (bytes, rest) = input.split_first_chunk()?;
            *input = rest;
            <$type>::from_be_bytes(*bytes)
        }};
    }
    macro_rules! counted {
        ($type:ty) => {{
            let len = number!($type) as usize;
            input.split_off(..len)?
        }};
    }
    Some(match Marker::from_u8(number!(u8)) {
        Marker::Null => Token::Nil,
        Marker::True => Token::Bool(true),
        Marker::False => Token::Bool(false),
        Marker::FixPos(n) => Token::Int(n.into()),
        Marker::FixNeg(n) => Token::Int(n.into()),
        Marker::U8 => Token::Int(number!(u8).into()),
        Marker::U16 => Token::Int(number!(u16).into()),
        Marker::U32 => Token::Int(number!(u32).into()),
        Marker::U64 => Token::Int(number!(u64).into()),
        Marker::I8 => Token::Int(number!(i8).into()),
        Marker::I16 => Token::Int(number!(i16).into()),
        Marker::I32 => Token::Int(number!(i32).into()),
        Marker::I64 => Token::Int(number!(i64).into()),
        Marker::F32 => Token::F32(number!(f32)),
        Marker::F64 => Token::F64(number!(f64)),
        Marker::FixStr(len) => Token::Str(input.split_off(..usize::from(len))?),
        Marker::Str8 => Token::Str(counted!(u8)),
        Marker::Str16 => Token::Str(counted!(u16)),
        Marker::Str32 => Token::Str(counted!(u32)),
        Marker::Bin8 => Token::Bin(counted!(u8)),
        Marker::Bin16 => Token::Bin(counted!(u16)),
        Marker::Bin32 => Token::Bin(counted!(u32)),
        Marker::FixArray(len) => Token::Array(len.into()),
        Marker::Array16 => Token::Array(number!(u16).into()),
        Marker::Array32 => Token::Array(number!(u32) as usize),
        Marker::FixMap(len) => Token::Map(len.into()),
        Marker::Map16 => Token::Map(number!(u16).into()),
        Marker::Map32 => Token::Map(number!(u32) as usize),
        _ => return None,
    })
}

/// What a value that starts with `marker` is, in words.
pub(super) fn describe(marker: Marker) -> &'static str {
    match marker {
        Marker::Null => "null",
        Marker::True | Marker::False => "a boolean",
        Marker::F32 | Marker::F64 => "a decimal number",
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
            "a string, as a value or a map key"
        }
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => "bytes",
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => "an array",
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => "a map",
        _ => "an integer",
    }
}

/// Takes the next whole value off `input`.
pub(super) fn take_value<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *input;
    let mut owed = 1usize;
    while owed > 0 {
        owed = (owed - 1).saturating_add(take_token(input)?.children());
    }
    start.get(..start.len() - input.len())
}

/// The first token of a value.
#[inline(always)]
pub(super) fn peek(mut value: &[u8]) -> Option<Token<'_>> {
    take_token(&mut value)
}

/// The elements of an array, or `None` for any other value.
pub(super) fn elements(mut value: &[u8]) -> Option<Vec<&[u8]>> {
    let Token::Array(len) = take_token(&mut value)? else { return None };
    (0..len).map(|_| take_value(&mut value)).collect()
}

/// A map's key and value, both encoded.
pub(super) type Pair<'a> = (&'a [u8], &'a [u8]);

/// The entries of a map, or `None` for any other value.
pub(super) fn pairs(mut value: &[u8]) -> Option<Vec<Pair<'_>>> {
    let Token::Map(len) = take_token(&mut value)? else { return None };
    (0..len).map(|_| Some((take_value(&mut value)?, take_value(&mut value)?))).collect()
}

/// Finds the values of `pairs` by key.
pub(super) fn by_key<'a>(pairs: &[Pair<'a>]) -> foldhash::HashMap<Key<'a>, &'a [u8]> {
    pairs.iter().map(|(key, value)| (Key::of(key), *value)).collect()
}

/// A map key, compared by meaning: MessagePack has several encodings of one string or integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Text(&'a [u8]),
    Int(i128),
    /// Any other value. No path leads through it.
    Other(OtherKey<'a>),
}

/// An encoded key, compared token by token. Its bytes would not do: JSON and serde give it back
/// in the shortest encoding, and JSON widens an `f32`.
#[derive(Clone, Copy, Debug)]
pub(super) struct OtherKey<'a>(&'a [u8]);

impl<'a> OtherKey<'a> {
    /// Each token as its kind, its number and its bytes.
    fn meaning(self) -> impl Iterator<Item = (u8, i128, &'a [u8])> {
        let mut rest = self.0;
        iter::from_fn(move || take_token(&mut rest)).map(|token| match token {
            Token::Nil => (0, 0, &[][..]),
            Token::Bool(flag) => (1, flag.into(), &[][..]),
            Token::Int(number) => (2, number, &[][..]),
            Token::F32(float) => (3, f64::from(float).to_bits().into(), &[][..]),
            Token::F64(float) => (3, float.to_bits().into(), &[][..]),
            Token::Str(text) => (4, 0, text),
            Token::Bin(bytes) => (5, 0, bytes),
            Token::Array(len) => (6, len as i128, &[][..]),
            Token::Map(len) => (7, len as i128, &[][..]),
        })
    }
}

impl PartialEq for OtherKey<'_> {
    #[cold]
    fn eq(&self, other: &Self) -> bool {
        self.meaning().eq(other.meaning())
    }
}

impl Eq for OtherKey<'_> {}

impl Hash for OtherKey<'_> {
    #[cold]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.meaning().for_each(|token| token.hash(state));
    }
}

impl<'a> Key<'a> {
    #[inline]
    pub(super) fn of(encoded: &'a [u8]) -> Self {
        match peek(encoded) {
            Some(Token::Str(text)) => Key::Text(text),
            Some(Token::Int(number)) => Key::Int(number),
            _ => Key::Other(OtherKey(encoded)),
        }
    }

    pub(super) fn write(self, out: &mut Vec<u8>) {
        // Writing to a `Vec` cannot fail.
        match self {
            Key::Text(text) => {
                let _ = rmp::encode::write_str_len(out, text.len() as u32);
                out.extend_from_slice(text);
            }
            Key::Int(number) => {
                let _ = match u64::try_from(number) {
                    Ok(number) => rmp::encode::write_uint(out, number),
                    Err(_) => rmp::encode::write_sint(out, number as i64),
                };
            }
            Key::Other(OtherKey(encoded)) => out.extend_from_slice(encoded),
        }
    }
}

/// The two kinds of container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Array,
    Map,
}

impl Shape {
    pub(super) fn write_header(self, len: usize, out: &mut Vec<u8>) {
        // Writing to a `Vec` cannot fail.
        let _ = match self {
            Shape::Array => rmp::encode::write_array_len(out, len as u32),
            Shape::Map => rmp::encode::write_map_len(out, len as u32),
        };
    }

    /// Writes a container whose length is known only once `fill` has written its contents.
    pub(super) fn write_counted<E>(
        self,
        out: &mut Vec<u8>,
        fill: impl FnOnce(&mut Vec<u8>) -> Result<usize, E>,
    ) -> Result<(), E> {
        let start = out.len();
        out.push(0);
        let len = fill(out)?;
        let end = out.len();
        self.write_header(len, out);
        if out.len() == end + 1 {
            out.swap_remove(start);
        } else {
            let header = out.split_off(end);
            out.splice(start..=start, header);
        }
        Ok(())
    }
}
