//! Backups, and salvage after damage to real files.

mod backup;
pub mod damage;
mod ledger;
mod lost_files;
mod lost_policy;
mod lost_receipts;
mod lost_scores;
