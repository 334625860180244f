//! Runs rmp-serde with the guards that it lacks: on size, on depth, on announced lengths, and on
//! `Some(None)`.

use std::fmt::{self, Write as _};

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::limits::Limits;
use super::native::Format;
use super::output::{Output, STAND_IN_LEN};
use super::token::Shape;
use crate::error::{Error, Result, catch_panic};

/// `Some`s and newtypes directly inside each other. They add no level to the value, but take stack.
const MOST_WRAPPERS: u8 = 32;

/// Encodes `value`. After an error, the bytes end about where the fault is.
pub(super) fn encode<T: Serialize + ?Sized>(value: &T, limits: &Limits) -> (Vec<u8>, Result<()>) {
    let _format = Format::native();
    let limit = limits.value_bytes;
    let job = Job { limits, out: Output::new(limit) };
    let guard = Guard { job: &job, depth: 0, wrappers: 0, in_some: false };
    let outcome = catch_panic("encoding the value", || {
        let mut serializer =
            rmp_serde::Serializer::new(&job.out).with_struct_map().with_human_readable();
        guard.on(value).serialize(&mut serializer)
    });
    let (bytes, overflowed) = job.out.finish();
    let outcome = outcome.and_then(|outcome| {
        if overflowed {
            return Err(Error::invalid(format_args!(
                "the value is over the limit of {limit} bytes"
            )));
        }
        outcome.map_err(Error::invalid)
    });
    (bytes, outcome)
}

struct Job<'a> {
    limits: &'a Limits,
    out: Output,
}

#[derive(Clone, Copy)]
struct Guard<'a> {
    job: &'a Job<'a>,
    depth: u32,
    wrappers: u8,
    /// Directly inside `Some`, where nil would read back as `None`.
    in_some: bool,
}

impl<'a> Guard<'a> {
    fn on<T>(self, inner: T) -> Guarded<'a, T> {
        Guarded { inner, guard: self }
    }

    /// Stops here, because an over-deep value would overflow the stack before any later check.
    fn deeper<E: ser::Error>(self) -> Result<Self, E> {
        self.job.limits.check_depth(self.depth as usize + 1).map_err(E::custom)?;
        Ok(Self { depth: self.depth + 1, wrappers: 0, in_some: false, ..self })
    }

    fn wrapped<E: ser::Error>(self) -> Result<Self, E> {
        if self.wrappers == MOST_WRAPPERS {
            return Err(E::custom(format_args!(
                "options and newtypes are nested more than {MOST_WRAPPERS} deep"
            )));
        }
        Ok(Self { wrappers: self.wrappers + 1, ..self })
    }
}

/// A value or serializer that passes its guard on to its children.
struct Guarded<'a, T> {
    inner: T,
    guard: Guard<'a>,
}

impl<T: Serialize + ?Sized> Serialize for Guarded<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(self.guard.on(serializer))
    }
}

/// A half-written container. It counts its entries, as a wrong header can still leave valid
/// MessagePack, of another value.
struct Open<'a, S> {
    inner: S,
    guard: Guard<'a>,
    length: Length,
    entries: usize,
}

enum Length {
    Announced(usize),
    /// Its header, at this offset, is a stand-in.
    Unknown(Shape, usize),
}

impl<S> Open<'_, S> {
    #[inline]
    fn close<E: ser::Error>(self) -> Result<S, E> {
        let entries = self.entries;
        match self.length {
            Length::Announced(len) if len == entries => {}
            Length::Announced(len) => {
                return Err(E::custom(format_args!(
                    "its Serialize announced {len} entries and gave {entries}"
                )));
            }
            Length::Unknown(shape, start) => {
                self.guard.job.out.replace_stand_in(start, shape, entries)
            }
        }
        Ok(self.inner)
    }
}

/// Gathers what a `Display` prints, as long as it would fit.
struct Printed<'a> {
    text: String,
    out: &'a Output,
}

impl fmt::Write for Printed<'_> {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        if !self.out.admits(self.text.len() + part.len()) {
            return Err(fmt::Error);
        }
        self.text.write_str(part)
    }
}

macro_rules! pass_scalars {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($name),*)
        }
    )*};
}

macro_rules! guard_containers {
    ($($state:ident = $method:ident($($name:ident: $type:ty),*);)*) => {$(
        type $state = Open<'a, S::$state>;

        #[inline]
        fn $method(self, $($name: $type,)* len: usize) -> Result<Self::$state, S::Error> {
            let guard = self.guard.deeper::<S::Error>()?;
            let inner = self.inner.$method($($name,)* len)?;
            Ok(Open { inner, guard, length: Length::Announced(len), entries: 0 })
        }
    )*};
}

macro_rules! guard_collections {
    ($($state:ident = $method:ident($shape:expr);)*) => {$(
        type $state = Open<'a, S::$state>;

        #[inline]
        fn $method(self, len: Option<usize>) -> Result<Self::$state, S::Error> {
            let guard = self.guard.deeper::<S::Error>()?;
            let unknown = || Length::Unknown($shape, guard.job.out.expect_stand_in());
            let length = len.map_or_else(unknown, Length::Announced);
            let inner = self.inner.$method(len.or(Some(STAND_IN_LEN)))?;
            Ok(Open { inner, guard, length, entries: 0 })
        }
    )*};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Guarded<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    pass_scalars! {
        serialize_bool(v: bool); serialize_char(v: char); serialize_str(v: &str); serialize_bytes(v: &[u8]);
        serialize_i8(v: i8); serialize_i16(v: i16); serialize_i32(v: i32); serialize_i64(v: i64);
        serialize_u8(v: u8); serialize_u16(v: u16); serialize_u32(v: u32); serialize_u64(v: u64);
        serialize_i128(v: i128); serialize_u128(v: u128); serialize_f32(v: f32); serialize_f64(v: f64);
        serialize_unit_struct(name: Name); serialize_unit_variant(name: Name, index: u32, variant: Name);
    }

    guard_collections! {
        SerializeSeq = serialize_seq(Shape::Array);
        SerializeMap = serialize_map(Shape::Map);
    }

    guard_containers! {
        SerializeTuple = serialize_tuple();
        SerializeStruct = serialize_struct(name: Name);
        SerializeTupleStruct = serialize_tuple_struct(name: Name);
        SerializeTupleVariant = serialize_tuple_variant(name: Name, index: u32, variant: Name);
        SerializeStructVariant = serialize_struct_variant(name: Name, index: u32, variant: Name);
    }

    fn serialize_none(self) -> Result<S::Ok, S::Error> {
        self.serialize_unit()
    }

    fn serialize_unit(self) -> Result<S::Ok, S::Error> {
        if self.guard.in_some {
            return Err(S::Error::custom("Some(None) and Some(()) would come back as None"));
        }
        self.inner.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner
            .serialize_some(&Guard { in_some: true, ..self.guard.wrapped::<S::Error>()? }.on(value))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &self.guard.wrapped::<S::Error>()?.on(value))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let value = self.guard.deeper::<S::Error>()?.on(value);
        self.inner.serialize_newtype_variant(name, index, variant, &value)
    }

    fn collect_str<T: fmt::Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        let mut printed = Printed { text: String::new(), out: &self.guard.job.out };
        write!(printed, "{value}").map_err(S::Error::custom)?;
        self.inner.serialize_str(&printed.text)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! guard_children {
    ($($state:ident { $($method:ident($($key:ident)?) adds $entries:literal),* })*) => {$(
        impl<S: ser::$state> ser::$state for Open<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error> {
                self.entries += $entries;
                self.inner.$method($($key,)? &self.guard.on(value))
            })*

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.close::<S::Error>()?.end()
            }
        }
    )*};
}

guard_children! {
    SerializeSeq { serialize_element() adds 1 }
    SerializeTuple { serialize_element() adds 1 }
    SerializeTupleStruct { serialize_field() adds 1 }
    SerializeTupleVariant { serialize_field() adds 1 }
    SerializeMap { serialize_key() adds 0, serialize_value() adds 1 }
    SerializeStruct { serialize_field(key) adds 1 }
    SerializeStructVariant { serialize_field(key) adds 1 }
}
