//! An operator's work on many keys: import and export.
//!
//! These calls block, and keep many requests in flight. Do not make them on a game's tick thread.

mod export;
mod import;
mod pipeline;
mod text;

pub use export::{Exported, export};
pub use import::{Existing, Import, Tally};
pub use pipeline::pages;
pub use text::read_value;
