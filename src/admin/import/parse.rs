//! Finds the records in JSON Lines, or in a JSON array.

use std::io::Read;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::at_most::AtMost;
use super::record::{Body, Goods, Head, Place};
use crate::admin::text::{Text, on_line};
use crate::error::{Error, Result};
use crate::record::UserId;
use crate::value::{self, Document, Limits};

/// Each takes two bytes or more of the limit.
const MOST_USER_IDS: usize = Limits::MAX.metadata_bytes / 2;
/// Receipts granted since one player's last save: far more than any outage gathers.
const MOST_DELIVERED: usize = 1 << 20;

/// Documents stay text here. Parsing them as part of the record would round wide integers, and
/// would count the record against the parser's depth limit.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields<'a> {
    key: String,
    #[serde(borrow)]
    value: &'a RawValue,
    scope: Option<String>,
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
    user_ids: Option<AtMost<MOST_USER_IDS, UserId>>,
    schema: Option<u32>,
    store: Option<String>,
    base_version: Option<u64>,
    delivered: Option<AtMost<MOST_DELIVERED, String>>,
}

impl Fields<'_> {
    fn into_record(self, place: Place, limits: &Limits) -> Result<(Head, Body)> {
        let Self { key, value, scope, metadata, user_ids, schema, store, base_version, delivered } =
            self;
        let encode = |field: &str, json: &str, limits: &Limits| match Document::from_json_within(
            json, limits,
        ) {
            Ok(document) => Ok(document.to_bytes()),
            Err(error) => Err(error.about(format_args!("{place}: within {field:?}"))),
        };
        // An export leaves out what has its default. Unsaved data, which names its store, leaves
        // out what it did not change.
        let is_whole = store.is_none();
        let metadata = metadata.map(RawValue::get).or(is_whole.then_some("{}"));
        let of_metadata = Limits { value_bytes: limits.metadata_bytes, ..Limits::MAX };
        let body = Body {
            value: encode("value", value.get(), limits)?,
            metadata: metadata.map(|json| encode("metadata", json, &of_metadata)).transpose()?,
            user_ids: user_ids.map(|ids| ids.0).or(is_whole.then(Vec::new)),
            schema: schema.or(is_whole.then_some(0)),
        };
        let goods =
            Goods { base_version, delivered: delivered.map(|ids| ids.0).unwrap_or_default() };
        Ok((Head { place, store, scope, key, goods }, body))
    }
}

pub(super) fn for_each_record(
    mut text: Text<impl Read>,
    limits: &Limits,
    mut accept: impl FnMut((Head, Body)) -> Result<()>,
) -> Result<()> {
    // More likely a failed export or download than a store without keys.
    if text.peek()?.is_none() {
        return Err(Error::invalid("it is empty"));
    }
    if !skip(&mut text, '[')? {
        while text.peek()?.is_some() {
            accept(record(&mut text, limits)?)?;
        }
        return Ok(());
    }
    let mut is_first = true;
    while !skip(&mut text, ']')? {
        if !std::mem::take(&mut is_first) && !skip(&mut text, ',')? {
            return Err(on_line(text.line(), "expected `,` or `]` after a record of the array"));
        }
        if text.peek()? == Some(']') {
            return Err(on_line(text.line(), "invalid JSON: trailing comma"));
        }
        accept(record(&mut text, limits)?)?;
    }
    match text.peek()? {
        Some(_) => Err(on_line(text.line(), "there is more text after the array")),
        None => Ok(()),
    }
}

fn skip(text: &mut Text<impl Read>, mark: char) -> Result<bool> {
    let is_next = text.peek()? == Some(mark);
    if is_next {
        text.consume(mark.len_utf8());
    }
    Ok(is_next)
}

fn record(text: &mut Text<impl Read>, limits: &Limits) -> Result<(Head, Body)> {
    if text.peek()? != Some('{') {
        let found = excerpt(text.rest());
        let message = format_args!(r#"expected a record, as in {{"key":"a","value":1}}, {found}"#);
        return Err(on_line(text.line(), message));
    }
    let (line, mut last_fault) = (text.line(), None);
    loop {
        let mut stream = serde_json::Deserializer::from_str(text.rest()).into_iter::<Fields>();
        let error = match stream.next() {
            Some(Ok(fields)) => {
                let record = fields.into_record(Place::Line(line), limits);
                text.consume(stream.byte_offset());
                return record;
            }
            Some(Err(error)) => error,
            None => return Err(on_line(line, "the record is missing")),
        };
        // The buffer may end inside the record. A fault is real if more text does not move it.
        let fault = Some((error.line(), error.column()));
        if fault == last_fault || !text.read_more()? {
            return Err(describe(&error, text.rest(), line));
        }
        last_fault = fault;
    }
}

/// The parser counts lines from the start of `record`, which is on `line` of the file.
fn describe(error: &serde_json::Error, record: &str, line: usize) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let (down, column) = (error.line().saturating_sub(1), error.column().saturating_sub(1));
    let what = if error.is_data() { "invalid record" } else { "invalid JSON" };
    let mut message = format!("{what}: {}", value::excerpt(cause));
    if error.is_syntax()
        && let Some(rest) = record.lines().nth(down).and_then(|text| text.get(column..))
    {
        message += &format!(", {}", excerpt(rest));
    }
    if down > 0 {
        message += &format!(" on line {}", line + down);
    }
    on_line(line, message)
}

/// Shows what stands at a fault, such as a comment or `NaN`.
fn excerpt(rest: &str) -> String {
    match rest.lines().next() {
        Some(line) => format!("found {:?}", line.chars().take(16).collect::<String>()),
        None => "found the end of the line or file".into(),
    }
}
