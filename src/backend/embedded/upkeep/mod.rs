//! Compaction, verifying, backup and salvage.
//!
//! All four make one `survey` of the archive and the log, key by key, and `retell` each key's
//! versions. All but verifying then `repack` them. None of them takes its data from the index.

mod audit;
mod chores;
mod closed;
mod compaction;
mod copy;
mod gather;
mod keeper;
mod repack;
mod retell;
mod schedule;
mod survey;
mod verify;

pub(super) use chores::Chores;
#[cfg(any(test, fuzzing))]
pub(super) use closed::inspect;
pub(crate) use closed::{salvage, verify_closed};
pub(super) use keeper::Keeper;
pub(super) use schedule::Schedule;

use crate::error::Result;

/// Long work calls this often, holding no lock. It may rest, or end the work with an error.
pub(crate) type Pause<'a> = &'a mut dyn FnMut() -> Result<()>;
