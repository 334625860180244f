//! Checks splices without applying them.

use super::{Source, take_instruction};

/// Whether `encoded` makes `len` bytes out of any `base_len` bytes.
pub(crate) fn fits(mut encoded: &[u8], base_len: usize, len: usize) -> bool {
    let mut measure = || {
        let mut total = 0usize;
        while !encoded.is_empty() {
            let (run, source) = take_instruction(&mut encoded)?;
            if matches!(source, Source::Copy(from) if from + run > base_len) {
                return None;
            }
            total = total.checked_add(run)?;
        }
        Some(total)
    };
    measure() == Some(len)
}
