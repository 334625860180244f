//! The delta codec.

use crate::delta::Splices;

/// Encoded splices, and the size of their result.
pub struct Delta {
    pub encoded: Vec<u8>,
    pub len: usize,
}

impl Delta {
    pub(super) fn of(splices: Splices) -> Self {
        Self { encoded: splices.encoded.into(), len: splices.len }
    }
}

pub fn compare(old: &[u8], new: &[u8], budget: usize) -> Option<Delta> {
    crate::delta::compare(old, new, budget).map(Delta::of)
}

pub fn rebuild(base: &[u8], chain: &[&[u8]], len: usize) -> Option<Vec<u8>> {
    crate::delta::rebuild(base, chain, len)
}
