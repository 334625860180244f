//! The library as a game server sees it: only the public API, on real storage.
//!
//! A test marked `#[apply(on_every_backend)]` runs embedded, over the socket and on PostgreSQL:
//! `.ci/with-postgres cargo test --test vault -- --include-ignored` runs all three.

#![cfg(feature = "server")]

mod admin;
mod erasure;
mod formats;
mod locks;
mod metrics;
mod plain;
mod players;
mod receipts;
mod replication;
mod retention;
mod retries;
mod stores;
mod support;
mod trades;
mod upkeep;
