//! Endless text, as the tool's `set` and `import` read it from a file or standard input.

use std::io::{self, Read};

use playervault::admin::{Import, read_value};

use crate::support::*;

/// The most text that is held for one value.
const TEXT: usize = 10 * (LIMIT + (256 << 10));

/// `start`, and then `unit` over and over.
fn endless(start: &'static str, unit: &str) -> impl Read + use<> {
    struct Cycle(io::Cursor<String>);
    impl Read for Cycle {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            self.0.set_position(self.0.position() % self.0.get_ref().len() as u64);
            self.0.read(out)
        }
    }
    start.as_bytes().chain(Cycle(io::Cursor::new(unit.repeat(1000))))
}

fn import(input: impl Read) -> playervault::Result<Import> {
    Import::from_text("input", input, limits(), || ())
}

#[test]
fn an_endless_value_is_refused() {
    for (start, unit) in [("\"", "x"), ("[", "1,"), ("", "["), ("", " ")] {
        let input = endless(start, unit);
        assert_refused("over the limit", 2 * TEXT, || read_value(input, &limits()));
    }
}

#[test]
fn an_endless_record_is_refused() {
    for (start, unit) in [
        (r#"{"key":""#, "x"),
        (r#"{"key":"k","value":["#, "1,"),
        (r#"[{"key":"k","value":"#, "["),
        (r#"{"key":"k","value":1,"user_ids":["#, "1,"),
    ] {
        let input = endless(start, unit);
        // To step over a value, serde_json keeps a byte for each open bracket.
        assert_refused("over the limit", 4 * TEXT, || import(input));
    }
}

#[test]
fn text_that_grows_when_encoded_is_dropped_near_the_limit() {
    // Nine bytes for every four of text.
    let value = format!("[{}0]", "0.1,".repeat(TEXT / 5));
    assert_refused("over the limit", 2 * TEXT, || read_value(value.as_bytes(), &limits()));
    for (field, rest) in [("value", ""), ("metadata", r#","value":1"#)] {
        let record = format!(r#"{{"key":"k","{field}":{value}{rest}}}"#);
        assert_refused("over the limit", 2 * TEXT, || import(record.as_bytes()));
    }
}

#[test]
fn tags_do_not_count_against_the_limit() {
    // Bytes take a header of three bytes, and base64 four characters for three.
    let full = format!(r#"{{"$bytes":"{}AA=="}}"#, "AAAA".repeat((LIMIT - 4) / 3));
    assert_eq!(read_value(full.as_bytes(), &limits()).unwrap().as_msgpack().len(), LIMIT);
}

#[test]
fn a_long_name_is_not_quoted_whole() {
    let long = "x".repeat(4 * LIMIT);
    for (cause, fields) in [
        ("unknown field", format!(r#""{long}":1"#)),
        ("invalid type", format!(r#""schema":"{long}""#)),
        ("the store name", format!(r#""store":"{long}""#)),
    ] {
        let record = format!(r#"{{"key":"k","value":1,{fields}}}"#);
        assert_refused(cause, 2 * TEXT, || import(record.as_bytes()));
    }
}
