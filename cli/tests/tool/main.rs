//! The tool as an operator runs it: the real binary, on a vault in a temporary folder.

mod bad_input;
mod encodings;
mod import_export;
mod one_key;
mod sandbox;
mod terminal;
mod times;
mod unsaved;
