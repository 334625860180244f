//! Decides whether bytes are a value that will come back exactly.

use std::mem;

use super::excerpt::excerpt;
use super::limits::Limits;
use super::path::Path;
use super::token::{Key, Token, take_token, take_value};
use crate::error::Error;

/// A reason to refuse a value, and where in it.
pub(super) struct Flaw {
    pub(super) path: Path,
    pub(super) error: Error,
}

/// A container that the scan is inside of.
#[derive(Clone, Copy)]
struct Level {
    is_map: bool,
    /// Where its header starts.
    start: usize,
    /// Children in all, and those not yet finished. In a map, keys count as children.
    children: usize,
    left: usize,
    /// Where the last key starts, and where this map's keys start in the list of fingerprints.
    key_start: usize,
    first_key: usize,
}

/// Checks `bytes` and returns how deep they nest. It does not recurse, and allocates nothing
/// on the word of a length prefix.
pub(super) fn check(bytes: &[u8], limits: &Limits) -> Result<usize, Flaw> {
    // The innermost level is kept apart, in registers. The outermost stands for the whole input.
    let mut level =
        Level { is_map: false, start: 0, children: 1, left: 1, key_start: 0, first_key: 0 };
    let (mut outer, mut fingerprints) = (Vec::new(), Vec::new());
    let (mut rest, mut depth) = (bytes, 0);
    let error = 'scan: loop {
        let start = bytes.len() - rest.len();
        let Some(token) = take_token(&mut rest) else {
            break Error::invalid("the MessagePack is cut short or uses an extension type");
        };
        let fingerprint = match token {
            Token::Str(text) => {
                match fingerprint_text(text, &bytes[bytes.len() - rest.len() - text.len()..]) {
                    Some(fingerprint) => fingerprint,
                    None => break Error::invalid("a string is not valid UTF-8"),
                }
            }
            Token::Int(number) => number as u64,
            Token::F32(float) if !float.is_finite() => break not_finite(float.into()),
            Token::F64(float) if !float.is_finite() => break not_finite(float),
            Token::Array(_) | Token::Map(_) => {
                depth = depth.max(outer.len() + 1);
                if let Err(error) = limits.check_depth(depth) {
                    break error;
                }
                0
            }
            _ => 0,
        };
        if level.is_map && level.left.is_multiple_of(2) {
            level.key_start = start;
            fingerprints.push(fingerprint);
        }
        if let children @ 1.. = token.children() {
            outer.push(level);
            let (is_map, first_key) = (matches!(token, Token::Map(_)), fingerprints.len());
            level = Level { is_map, start, children, left: children, key_start: start, first_key };
            continue;
        }

        // Counts this value, and closes every container that it completes.
        level.left -= 1;
        while level.left == 0 {
            let Some(parent) = outer.pop() else {
                if rest.is_empty() {
                    return Ok(depth);
                }
                break 'scan Error::invalid("more bytes follow the MessagePack value");
            };
            let closed = mem::replace(&mut level, parent);
            if has_twins(&mut fingerprints[closed.first_key..])
                && let Some(error) = repeated_key(&bytes[closed.start..])
            {
                break 'scan error;
            }
            fingerprints.truncate(closed.first_key);
            level.left -= 1;
        }
    };
    outer.push(level);
    Err(Flaw { path: path_of(bytes, &outer[1..]), error })
}

fn path_of(bytes: &[u8], levels: &[Level]) -> Path {
    levels.iter().fold(Path::root(), |path, level| {
        let done = level.children - level.left;
        match (level.is_map, done % 2) {
            (false, _) => path.index(done),
            (true, 1) => path.through(Key::of(&bytes[level.key_start..]), true),
            (true, _) => path,
        }
    })
}

fn not_finite(float: f64) -> Error {
    Error::invalid(format_args!("{float} cannot be stored: numbers must be finite"))
}

/// A number that equal strings share, or `None` if `text` is not UTF-8. `onward` is the input
/// from `text` on, which lets the usual short string be read in one load.
#[inline(always)]
fn fingerprint_text(text: &[u8], onward: &[u8]) -> Option<u64> {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
    let mut head = match onward.first_chunk() {
        Some(head) => u128::from_le_bytes(*head),
        None => onward.iter().rev().fold(0, |head, byte| head << 8 | u128::from(*byte)),
    };
    let is_ascii = match text.last_chunk() {
        None => {
            head &= (1 << (8 * text.len())) - 1;
            head & HIGH_BITS == 0
        }
        Some(tail) => {
            head ^= u128::from_le_bytes(*tail).rotate_left(7);
            text.is_ascii()
        }
    };
    (is_ascii || str::from_utf8(text).is_ok())
        .then_some(head as u64 ^ ((head >> 64) as u64).rotate_left(29))
}

fn has_twins(fingerprints: &mut [u64]) -> bool {
    // Most maps are small structs, where comparing all pairs beats sorting.
    if fingerprints.len() <= 16 {
        return (1..fingerprints.len()).any(|at| fingerprints[..at].contains(&fingerprints[at]));
    }
    fingerprints.sort_unstable();
    fingerprints.windows(2).any(|pair| pair[0] == pair[1])
}

/// The exact check, for a map in which two keys have one fingerprint.
fn repeated_key(mut map: &[u8]) -> Option<Error> {
    let mut seen = foldhash::HashSet::default();
    let Token::Map(len) = take_token(&mut map)? else { return None };
    let pairs = (0..len).map_while(|_| take_value(&mut map).zip(take_value(&mut map)));
    let key = pairs.map(|(key, _)| Key::of(key)).find(|key| !seen.insert(*key))?;
    let key = Path::root().through(key, true);
    Some(Error::invalid(format_args!("the key {:?} appears twice", excerpt(key.as_str()))))
}
