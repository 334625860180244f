//! Backups, and salvage after damage to real files.

mod backup;
mod damage;
mod ledger;
