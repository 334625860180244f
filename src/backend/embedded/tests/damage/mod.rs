//! Whatever happens to the files, each answer is right or a corruption error.

mod oracle;
mod repairs;
mod sweeps;
mod tails;

fn end_mark(segment: &[u8]) -> Option<usize> {
    memchr::memmem::rfind(segment, b"\xc1grp\0\0\0\0")
}
