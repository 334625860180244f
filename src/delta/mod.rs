//! The delta codec: one byte string as copies from another, plus literals.
//!
//! The encoding is a run of instructions, each a LEB128 number `length << 1 | is_copy`. A literal
//! is followed by its bytes, and a copy by the LEB128 offset of its source.

mod compare;
mod fit;
mod rebuild;

pub(crate) use compare::compare;
pub(crate) use fit::fits;
pub(crate) use rebuild::rebuild;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Instructions that make a new byte string out of an old one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Splices {
    pub(crate) encoded: Bytes,
    /// Size of the result.
    pub(crate) len: usize,
}

/// Writes splices while moving through the old bytes.
pub(crate) struct SplicesBuilder {
    encoded: Vec<u8>,
    len: usize,
    /// The position in the old bytes.
    cursor: usize,
    /// Bytes before `cursor` that are kept but not yet written, so that neighbours join up.
    kept: usize,
}

impl SplicesBuilder {
    pub(crate) fn new() -> Self {
        Self { encoded: Vec::with_capacity(96), len: 0, cursor: 0, kept: 0 }
    }

    pub(crate) fn keep(&mut self, len: usize) {
        self.cursor += len;
        self.kept += len;
        self.len += len;
    }

    pub(crate) fn skip(&mut self, len: usize) {
        self.seek(self.cursor + len);
    }

    fn seek(&mut self, position: usize) {
        if position != self.cursor {
            self.flush();
            self.cursor = position;
        }
    }

    pub(crate) fn insert(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.flush();
            write_number(&mut self.encoded, bytes.len() << 1);
            self.encoded.extend_from_slice(bytes);
            self.len += bytes.len();
        }
    }

    pub(crate) fn finish(mut self) -> Splices {
        self.flush();
        Splices { encoded: self.encoded.into(), len: self.len }
    }

    fn flush(&mut self) {
        if self.kept > 0 {
            write_number(&mut self.encoded, self.kept << 1 | 1);
            write_number(&mut self.encoded, self.cursor - self.kept);
            self.kept = 0;
        }
    }
}

fn write_number(out: &mut Vec<u8>, number: usize) {
    // postcard's integers are LEB128, and ten bytes hold any of them.
    if let Ok(bytes) = postcard::to_slice(&number, &mut [0; 10]) {
        // A call to memcpy would cost more than these one to three bytes.
        bytes.iter().for_each(|byte| out.push(*byte));
    }
}

/// Where a run of the result comes from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Literal(&'a [u8]),
    /// An offset into the older bytes.
    Copy(usize),
}

/// The length of the next run, and its source. A copy's end does not overflow.
#[inline]
fn take_instruction<'a>(encoded: &mut &'a [u8]) -> Option<(usize, Source<'a>)> {
    let instruction = take_number(encoded)?;
    let len = instruction >> 1;
    let source = match instruction & 1 {
        1 => Source::Copy(take_number(encoded).filter(|from| from.checked_add(len).is_some())?),
        _ => Source::Literal(encoded.split_off(..len)?),
    };
    Some((len, source))
}

fn take_number(input: &mut &[u8]) -> Option<usize> {
    let (number, rest) = postcard::take_from_bytes(input).ok()?;
    *input = rest;
    Some(number)
}

#[cfg(test)]
mod tests;
