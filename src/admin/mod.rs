//! An operator's work on many keys: import, export, copy, verify and salvage.
//!
//! These calls block, and keep many requests in flight. Do not make them on a game's tick thread.

mod copy;
mod erase;
mod export;
mod import;
mod pipeline;
mod salvage;
mod text;

pub use copy::copy;
pub use erase::{Erasure, Footprint, FoundKey, PastErasure, Remains, StoreKind, Template};
pub use export::{Exported, export};
pub use import::{Existing, Import, Tally};
pub use pipeline::pages;
pub use salvage::{salvage, verify};
pub use text::read_value;
