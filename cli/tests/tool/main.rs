//! The tool as an operator runs it: the real binary, on a vault in a temporary folder.

mod bad_input;
mod damage;
mod encodings;
mod gaps;
mod import_export;
mod index_files;
mod one_key;
mod sandbox;
mod terminal;
mod times;
mod unsaved;
mod upkeep;
mod vault_files;
