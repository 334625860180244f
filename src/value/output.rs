//! Where the encoder writes: a buffer that refuses to pass a limit.

use std::cell::RefCell;
use std::io;

use super::token::Shape;

/// The length announced for a container that does not know its own. Left to itself, rmp-serde
/// would gather such a container in a buffer that no limit sees.
pub(super) const STAND_IN_LEN: usize = u32::MAX as usize;
const STAND_IN_HEADER_BYTES: usize = 5;
/// By how much a stand-in header may be longer than the real one.
const SLACK_BYTES: usize = STAND_IN_HEADER_BYTES - 1;

/// Shared by rmp-serde, which writes to it, and the guards, which correct its headers.
pub(super) struct Output(RefCell<Buffer>);

struct Buffer {
    bytes: Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl Output {
    pub(super) fn new(limit: usize) -> Self {
        Self(RefCell::new(Buffer { bytes: Vec::new(), limit, overflowed: false }))
    }

    /// Makes room for a stand-in header, and returns where it will start.
    pub(super) fn expect_stand_in(&self) -> usize {
        let mut buffer = self.0.borrow_mut();
        buffer.limit += SLACK_BYTES;
        buffer.bytes.len()
    }

    /// Puts the real header in place of the stand-in at `start`.
    pub(super) fn replace_stand_in(&self, start: usize, shape: Shape, len: usize) {
        let mut header = Vec::new();
        shape.write_header(len, &mut header);
        let mut buffer = self.0.borrow_mut();
        buffer.bytes.splice(start..start + STAND_IN_HEADER_BYTES, header);
        buffer.limit -= SLACK_BYTES;
    }

    /// Whether `len` more bytes fit. If not, the whole value counts as too large.
    #[inline]
    pub(super) fn admits(&self, len: usize) -> bool {
        self.0.borrow_mut().admits(len)
    }

    /// The bytes, and whether any were refused.
    pub(super) fn finish(self) -> (Vec<u8>, bool) {
        let Buffer { bytes, overflowed, .. } = self.0.into_inner();
        (bytes, overflowed)
    }
}

impl Buffer {
    #[inline]
    fn admits(&mut self, len: usize) -> bool {
        if self.bytes.len() + len > self.limit {
            self.overflowed = true;
            return false;
        }
        true
    }
}

impl io::Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut buffer = self.0.borrow_mut();
        if !buffer.admits(bytes.len()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        buffer.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
