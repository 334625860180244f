//! Any bytes as MessagePack, as JSON and as a path: refused exactly when they should be, and
//! otherwise kept exactly.

#![no_main]

use std::collections::BTreeMap;

use arbitrary::Unstructured;
use libfuzzer_sys::fuzz_target;
use playervault::{Document, ErrorKind, Path};
use playervault_fuzz::model::{self, Value, assert_holds, value_of};
use playervault_fuzz::{generate, route};
use serde::de::IgnoredAny;

/// MessagePack never uses this marker, but rmpv reads it as nil.
const RESERVED: u8 = 0xc1;

fuzz_target!(|bytes: &[u8]| {
    // A line that follows the value is a path, in text and as choices for the generator.
    let line = bytes.iter().rposition(|byte| *byte == b'\n');
    let (value, path) = line.map_or((bytes, &[][..]), |at| (&bytes[..at], &bytes[at + 1..]));
    let drawn = generate::document(&mut Unstructured::new(value)).ok();
    for document in [as_msgpack(value), as_json(value), drawn].into_iter().flatten() {
        comes_back(&document);
        decodes(&document);
        follows_text(&document, &String::from_utf8_lossy(path));
        follows_route(&document, &mut Unstructured::new(path));
    }
});

fn as_msgpack(bytes: &[u8]) -> Option<Document> {
    let is_storable = model::read(bytes).is_some_and(|value| model::is_storable(&value));
    match Document::from_msgpack(bytes.to_vec()) {
        Ok(document) => {
            assert!(is_storable);
            assert_eq!(document.as_msgpack(), bytes);
            Some(document)
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(!is_storable || bytes.contains(&RESERVED), "{error}");
            None
        }
    }
}

fn as_json(bytes: &[u8]) -> Option<Document> {
    let text = str::from_utf8(bytes).ok()?;
    let document = Document::from_json(text)
        .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidInput))
        .ok()?;
    assert!(model::is_storable(&value_of(&document)));
    serde_json::from_str::<IgnoredAny>(text).expect("only JSON is accepted");
    // Without tags it is plain JSON, which must mean what it means to serde_json.
    let json = document.to_json();
    if !text.contains(['$', '\\'])
        && let Ok(plain) = serde_json::from_str::<serde_json::Value>(text)
    {
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), plain);
    }
    Some(document)
}

fn comes_back(document: &Document) {
    let (value, json) = (value_of(document), document.to_json());
    assert_eq!(format!("{document:?}"), json);
    let decoded = document.decode::<Document>().unwrap();
    for back in [Document::from_json(&json).unwrap(), Document::encode(document).unwrap(), decoded]
    {
        assert_holds(&back, &value);
        assert_eq!(back, *document);
        assert_eq!(back.to_json(), json);
    }
}

fn decodes(document: &Document) {
    #[derive(serde::Deserialize)]
    #[expect(dead_code, reason = "only decoding matters")]
    enum Item {
        Empty,
        Stack(u8, String),
        Bag { a: Option<Vec<Item>>, b: BTreeMap<i8, f32> },
    }
    let value = value_of(document);
    assert_eq!(document.decode::<u64>().ok(), value.as_u64());
    assert_eq!(document.decode::<bool>().ok(), value.as_bool());
    if let Err(error) = document.decode::<BTreeMap<String, Item>>() {
        assert_eq!(error.kind(), ErrorKind::WrongType, "{error}");
    }
}

/// `get`, `with` and `without` agree on any text.
fn follows_text(document: &Document, path: &str) {
    let marker = model::document_of(&Value::from("marker"));
    let (with, without) = (document.with(path, &marker), document.without(path));
    let Ok(found) = document.get(path) else {
        return assert!(with.is_err() && without.is_err());
    };
    assert_eq!(document.get(Path::from(path)).unwrap(), found);
    if let Ok(with) = &with {
        assert!(model::is_storable(&value_of(with)));
        assert_eq!(with.get(path).unwrap(), Some(marker));
    }
    match found {
        Some(found) => {
            assert_eq!(with.unwrap().with(path, &found).unwrap(), *document);
            assert!(matches!(path, "" | "/") || without.unwrap() != *document);
        }
        None => assert_eq!(without.unwrap().as_msgpack(), document.as_msgpack()),
    }
}

/// A built `Path` is parsed into the steps that it was built from.
fn follows_route(document: &Document, input: &mut Unstructured) {
    let mut value = value_of(document);
    let Ok(steps) = generate::route(input, &mut value) else { return };
    let path = route::path_of(&steps);
    assert_eq!(Path::from(path.to_string().as_str()), path);

    let agree = |found: Option<Document>, expected: Option<&Value>| match (found, expected) {
        (Some(found), Some(expected)) => assert_holds(&found, expected),
        (found, expected) => assert_eq!(found.is_some(), expected.is_some(), "at {path}"),
    };
    agree(document.get(&path).unwrap(), route::get(&mut value, &steps).as_deref());
    let mut smaller = value.clone();
    agree(document.without(&path).ok(), route::remove(&mut smaller, &steps).map(|_| &smaller));
    let larger = route::set(&mut value, &steps, 7.into()).map(|()| &value);
    agree(document.with(&path, &model::document_of(&7.into())).ok(), larger);
}
