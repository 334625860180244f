//! Private parts that the targets in `fuzz/` drive. It exists only under `--cfg fuzzing`.

pub mod delta;
pub mod tree;

pub use crate::backend::embedded::fuzzing::{ignore_checksums, salvage};
