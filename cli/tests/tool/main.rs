//! The tool as an operator runs it: the real binary, on a vault in a temporary folder.

mod bad_day;
mod bad_input;
mod batch;
mod copy;
mod damage;
mod encodings;
mod erase;
mod game;
mod gaps;
mod import_export;
mod index_files;
mod ledger;
mod live;
mod one_key;
mod passwords;
#[cfg(feature = "postgres")]
mod postgres;
mod rewinds;
mod sandbox;
#[cfg(unix)]
mod serve;
mod terminal;
mod times;
mod unsaved;
mod upkeep;
mod vault_files;
