//! The library as a game server sees it: only the public API, on real storage.

#![cfg(feature = "server")]

mod locks;
mod players;
mod receipts;
mod retention;
mod retries;
mod stores;
mod support;
mod upkeep;
