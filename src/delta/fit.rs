//! Checks splices without applying them.

use super::take_number;

/// Whether `encoded` makes `len` bytes out of any `base_len` bytes.
pub(crate) fn fits(mut encoded: &[u8], base_len: usize, len: usize) -> bool {
    let mut measure = || {
        let mut total = 0usize;
        while !encoded.is_empty() {
            let instruction = take_number(&mut encoded)?;
            let run = instruction >> 1;
            if instruction & 1 == 1 {
                take_number(&mut encoded)?.checked_add(run).filter(|end| *end <= base_len)?;
            } else {
                encoded.split_off(..run)?;
            }
            total = total.checked_add(run)?;
        }
        Some(total)
    };
    measure() == Some(len)
}
