//! An operator's work: restore, rollback, edits, removal, import, export, copy, verify and salvage.
//!
//! These calls block, and keep many requests in flight. Do not make them on a game's tick thread.

mod copy;
mod edit;
mod erase;
mod export;
mod fence;
mod import;
mod key_name;
mod locks;
mod pipeline;
mod records;
mod removal;
mod rewind;
mod salvage;
mod text;

pub use copy::copy;
pub use edit::{Batch, BatchReport, Edit, edit};
pub use erase::{Erasure, Footprint, FoundKey, PastErasure, Remains, StoreKind, Template};
pub use export::{Exported, export};
pub use import::{Existing, Import, Tally};
pub use key_name::KeyName;
pub use locks::{barriers, locks, unlock};
pub use pipeline::pages;
pub use records::Records;
pub use removal::{Removed, Undeleted, delete_store, remove, undelete_store};
pub use rewind::{Effects, Partners, PathRestore, Rewind, Rewound, Stage, later_deliveries};
pub use salvage::{salvage, verify};
pub use text::read_value;

/// By how much the clocks of servers may differ, or one be set back during a job.
const CLOCK_SLACK: std::time::Duration = std::time::Duration::from_secs(60);
