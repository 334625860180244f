//! Runs rmp-serde with the guards that it lacks: on size, on depth, and on `Some(None)`.

use std::io;

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::limits::Limits;
use super::native::Format;
use crate::error::{Error, Result, catch_panic};

/// Encodes `value` into `out`. After an error, `out` ends about where the fault is.
pub(super) fn encode<T: Serialize + ?Sized>(
    value: &T,
    limits: &Limits,
    out: &mut Vec<u8>,
) -> Result<()> {
    let _format = Format::native();
    let mut capped = Capped { out, limit: limits.value_bytes, overflowed: false };
    let guarded = Guarded { inner: value, guard: Guard { limits, depth: 0, in_some: false } };
    let outcome = catch_panic("encoding the value", || {
        guarded.serialize(
            &mut rmp_serde::Serializer::new(&mut capped).with_struct_map().with_human_readable(),
        )
    })?;
    if capped.overflowed {
        let limit = capped.limit;
        return Err(Error::invalid(format_args!("the value is over the limit of {limit} bytes")));
    }
    outcome.map_err(Error::invalid)
}

struct Capped<'a> {
    out: &'a mut Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl io::Write for Capped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.out.len() + bytes.len() > self.limit {
            self.overflowed = true;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Guard<'a> {
    limits: &'a Limits,
    depth: usize,
    /// Directly inside `Some`, where nil would read back as `None`.
    in_some: bool,
}

impl<'a> Guard<'a> {
    fn on<T>(self, inner: T) -> Guarded<'a, T> {
        Guarded { inner, guard: self }
    }

    /// Stops here, because an over-deep value would overflow the stack before any later check.
    fn deeper<E: ser::Error>(self) -> Result<Self, E> {
        self.limits.check_depth(self.depth + 1).map_err(E::custom)?;
        Ok(Self { depth: self.depth + 1, in_some: false, ..self })
    }
}

/// A value, serializer or half-written container that passes its guard on to its children.
struct Guarded<'a, T> {
    inner: T,
    guard: Guard<'a>,
}

impl<T: Serialize + ?Sized> Serialize for Guarded<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(self.guard.on(serializer))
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
        type $state = Guarded<'a, S::$state>;

        #[inline]
        fn $method(self, $($name: $type),*) -> Result<Self::$state, S::Error> {
            Ok(self.guard.deeper::<S::Error>()?.on(self.inner.$method($($name),*)?))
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

    guard_containers! {
        SerializeSeq = serialize_seq(len: Option<usize>);
        SerializeMap = serialize_map(len: Option<usize>);
        SerializeTuple = serialize_tuple(len: usize);
        SerializeStruct = serialize_struct(name: Name, len: usize);
        SerializeTupleStruct = serialize_tuple_struct(name: Name, len: usize);
        SerializeTupleVariant = serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize);
        SerializeStructVariant = serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize);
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
        self.inner.serialize_some(&Guard { in_some: true, ..self.guard }.on(value))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &self.guard.on(value))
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

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! guard_children {
    ($($state:ident { $($method:ident($($key:ident)?)),* })*) => {$(
        impl<S: ser::$state> ser::$state for Guarded<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error> {
                self.inner.$method($($key,)? &self.guard.on(value))
            })*

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

guard_children! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(key) }
    SerializeStructVariant { serialize_field(key) }
}
