//! What JSON cannot say by itself: bytes, keys that are not strings, and 64-bit limits.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeSeed;

use super::limits::Limits;
use super::path::integer;
use super::serde_bridge::Transcoder;
use super::token::{Key, Shape, Token, elements, peek, take_token, take_value};
use crate::error::{Error, Result};

pub(super) const BYTES_TAG: &str = "$bytes";
pub(super) const MAP_TAG: &str = "$map";

pub(super) fn to_msgpack(text: &str, limits: &Limits) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut parser = serde_json::Deserializer::from_str(text);
    // The transcoder has its own bound, which fits our depth limit.
    parser.disable_recursion_limit();
    Transcoder::new(&mut out, true, limits)
        .deserialize(&mut parser)
        .and_then(|()| parser.end())
        .map_err(|error| {
            // Any value will do, so a fault in the data is one of our limits.
            let lead = if error.is_data() { "" } else { "invalid JSON: " };
            Error::invalid(format_args!("{lead}{error}"))
        })?;
    refuse_wide_integers(text)?;
    Ok(out)
}

/// serde_json rounds an integer outside 64 bits to a float, and does not tell.
fn refuse_wide_integers(json: &str) -> Result<()> {
    let bytes = json.as_bytes();
    let run = |from: usize, part: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|b| part(b)).count()
    };
    let mut at = 0;
    while let Some(byte) = bytes.get(at) {
        at = match byte {
            b'"' => {
                let mut end = at + 1;
                while bytes.get(end).is_some_and(|byte| *byte != b'"') {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                end + 1
            }
            b'-' | b'0'..=b'9' => {
                let end =
                    run(at, |byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'));
                let literal = &json[at..end];
                if literal.len() >= 20
                    && !literal.contains(['.', 'e', 'E'])
                    && integer(literal).is_none()
                {
                    let line = json[..at].matches('\n').count() + 1;
                    return Err(Error::invalid(format_args!(
                        "the integer {literal} at line {line} does not fit in 64 bits; \
                         write it as a string, or with .0 to accept rounding"
                    )));
                }
                end
            }
            _ => at + 1,
        };
    }
    Ok(())
}

pub(super) fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// If the encoded `map` has the form of a tag, the value that it stands for.
///
/// Reading JSON replaces such a map. Writing JSON escapes it, so that it is not mistaken.
pub(super) fn untag(mut map: &[u8]) -> Option<Vec<u8>> {
    let Token::Map(1) = take_token(&mut map)? else { return None };
    let mut out = Vec::new();
    match Key::of(take_value(&mut map)?) {
        Key::Text(tag) if tag == BYTES_TAG.as_bytes() => {
            let Token::Str(text) = peek(map)? else { return None };
            rmp::encode::write_bin(&mut out, &STANDARD.decode(text).ok()?).ok()?;
        }
        Key::Text(tag) if tag == MAP_TAG.as_bytes() => {
            let entries = elements(map)?;
            Shape::Map.write_header(entries.len(), &mut out);
            for mut entry in entries {
                let Token::Array(2) = take_token(&mut entry)? else { return None };
                out.extend_from_slice(entry);
            }
        }
        _ => return None,
    }
    Some(out)
}
