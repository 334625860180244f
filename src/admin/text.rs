//! JSON text as people save it, read through a buffer of bounded size.

use std::io::{self, BufReader, Read};

use encoding_rs_rw::{DecodingReader, MalformedError};

use crate::error::{Error, Result};
use crate::value::{Document, Limits};

const CHUNK_BYTES: usize = 256 << 10;

/// No value grows more than this when it is written as compact JSON.
const JSON_GROWTH: usize = 10;

/// Reads the one JSON value in `input`, which is UTF-8, or UTF-16 with a byte-order mark.
///
/// # Errors
/// `InvalidInput` for invalid text, broken JSON or a value past `limits`. It stops reading as soon
/// as the text is too long to hold an acceptable value.
pub fn read_value(input: impl Read, limits: &Limits) -> Result<Document> {
    let mut text = Text::new(input, limits);
    while text.read_more()? {}
    Document::from_json_within(text.rest(), limits)
}

/// The part of an input that has been read but not yet consumed.
pub(super) struct Text<R> {
    input: DecodingReader<BufReader<R>>,
    buffer: String,
    consumed: usize,
    line: usize,
    max_bytes: usize,
}

impl<R: Read> Text<R> {
    pub(super) fn new(input: R, limits: &Limits) -> Self {
        // This decoder follows a byte-order mark.
        let input = DecodingReader::new(BufReader::new(input), encoding_rs::UTF_8.new_decoder());
        let max_bytes = limits.value_bytes.saturating_add(CHUNK_BYTES).saturating_mul(JSON_GROWTH);
        Self { input, buffer: String::new(), consumed: 0, line: 1, max_bytes }
    }

    pub(super) fn rest(&self) -> &str {
        self.buffer.get(self.consumed..).unwrap_or_default()
    }

    /// The line on which [`rest`](Self::rest) starts.
    pub(super) fn line(&self) -> usize {
        self.line
    }

    pub(super) fn consume(&mut self, bytes: usize) {
        self.line += count_lines(self.rest().get(..bytes).unwrap_or_default());
        self.consumed += bytes;
    }

    /// Consumes white space, and returns the character after it.
    pub(super) fn peek(&mut self) -> Result<Option<char>> {
        loop {
            self.consume(self.rest().len() - self.rest().trim_ascii_start().len());
            if !self.rest().is_empty() || !self.read_more()? {
                return Ok(self.rest().chars().next());
            }
        }
    }

    /// Doubles the rest, so that parsing it again each time stays linear. False at the end.
    pub(super) fn read_more(&mut self) -> Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        let had = self.buffer.len();
        if had > self.max_bytes {
            return Err(on_line(
                self.line,
                format_args!("the value is over the limit: its text passes {had} bytes"),
            ));
        }
        let goal = (had + had.max(CHUNK_BYTES)).min(self.max_bytes + 1);
        // The decoder never splits a character across reads of this size.
        let mut chunk = [0; 16 << 10];
        // Left to grow by itself, the buffer could take twice the bound.
        self.buffer.reserve_exact(goal + chunk.len() - had);
        while self.buffer.len() < goal {
            match self.input.read(&mut chunk) {
                Ok(0) => break,
                Ok(len) => self.buffer += str::from_utf8(&chunk[..len]).map_err(Error::invalid)?,
                Err(error) if MalformedError::wrapped_in(&error).is_some() => {
                    return Err(on_line(
                        self.line + count_lines(&self.buffer),
                        "the text is not valid UTF-8, nor UTF-16 with a byte-order mark; \
                         save the file as UTF-8",
                    ));
                }
                Err(error) => return Err(unreadable(error)),
            }
        }
        Ok(self.buffer.len() > had)
    }
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

pub(super) fn on_line(line: usize, message: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("line {line}: {message}"))
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Error::invalid(format_args!("cannot read it: {error}"))
}
