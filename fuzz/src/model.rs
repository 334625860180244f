//! Values as plain trees, read and written by rmpv, with the rules of `docs/values.md`.

use playervault::{Document, Limits};
pub use rmpv::Value;

/// The one value in `bytes`.
pub fn read(mut bytes: &[u8]) -> Option<Value> {
    rmpv::decode::read_value(&mut bytes).ok().filter(|_| bytes.is_empty())
}

pub fn value_of(document: &Document) -> Value {
    read(document.as_msgpack()).expect("a document is MessagePack")
}

pub fn document_of(value: &Value) -> Document {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).expect("a Vec takes any write");
    Document::from_msgpack(bytes).expect("the value is storable")
}

pub fn is_storable(value: &Value) -> bool {
    depth(value) <= Limits::MAX.depth && is_exact(value)
}

pub fn depth(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Map(pairs) => pairs.iter().map(|(key, value)| depth(key).max(depth(value))).max(),
        _ => return 0,
    };
    1 + deepest.unwrap_or(0)
}

fn is_exact(value: &Value) -> bool {
    match value {
        Value::Ext(..) => false,
        Value::String(text) => text.is_str(),
        Value::Array(items) => items.iter().all(is_exact),
        Value::Map(pairs) => pairs.iter().enumerate().all(|(at, (key, value))| {
            is_exact(key) && is_exact(value) && !pairs[..at].iter().any(|(k, _)| same_key(k, key))
        }),
        scalar => float(scalar).is_none_or(f64::is_finite),
    }
}

/// Whether two values hold the same data, in whatever order their maps list it.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => in_step(a, b, same),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len()
                && a.iter().all(|a| b.iter().any(|b| same_key(&a.0, &b.0) && same(&a.1, &b.1)))
        }
        _ => same_key(a, b),
    }
}

/// Inside a key, the order of a map counts.
pub fn same_key(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => in_step(a, b, same_key),
        (Value::Map(a), Value::Map(b)) => {
            in_step(a, b, |a, b| same_key(&a.0, &b.0) && same_key(&a.1, &b.1))
        }
        _ => float(a).zip(float(b)).map_or_else(|| a == b, |(a, b)| a.to_bits() == b.to_bits()),
    }
}

#[track_caller]
pub fn assert_holds(document: &Document, expected: &Value) {
    let found = value_of(document);
    assert!(same(&found, expected), "found {found}, expected {expected}");
}

fn in_step<T>(a: &[T], b: &[T], alike: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
}

fn float(value: &Value) -> Option<f64> {
    match *value {
        Value::F32(float) => Some(float.into()),
        Value::F64(float) => Some(float),
        _ => None,
    }
}
