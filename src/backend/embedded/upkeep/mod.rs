//! Compaction, purging, verifying, backup, salvage, and moving to or from another backend.
//!
//! Whatever reads the whole vault makes one `survey` of the archive and the log, key by key, and
//! `retell`s each key's versions. Compaction, backup and salvage then `repack` them. None of them
//! takes its data from the index.

mod audit;
mod chores;
mod closed;
mod compaction;
mod copy;
mod dump;
mod gather;
mod keeper;
mod load;
mod packing;
mod pass;
mod purge;
mod remnants;
mod repack;
mod retell;
mod schedule;
mod survey;
mod sweep;
mod verify;

pub(super) use chores::Chores;
#[cfg(any(test, fuzzing))]
pub(super) use closed::inspect;
pub(crate) use closed::{salvage, verify_closed};
#[cfg(any(test, fuzzing))]
pub(super) use copy::conclude;
pub(crate) use copy::conclude_copy;
pub(super) use keeper::Keeper;
pub(in super::super) use load::{OnLoss, load};
pub(super) use schedule::Schedule;

use crate::error::Result;

/// Long work calls this often, holding no lock. It may rest, or end the work with an error.
pub(crate) type Pause<'a> = &'a mut dyn FnMut() -> Result<()>;
