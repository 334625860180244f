//! Game servers as real processes, which are killed, paused and shut down. Only the public API.
//!
//! A `Cluster` starts this binary again for each `child`, gives it orders, and keeps its reports as
//! `Facts`. Every test ends with an audit, which checks the `invariants` against what is stored.
//!
//! To cover a new feature, add its order and reports to `protocol`, carry it out in `child::server`,
//! and note them in `facts`. Then give it an invariant, a line in `random::play::ACTIONS`, and a
//! goal in `random::reached`.

#![cfg(all(unix, feature = "server"))]

mod child;
mod cluster;
mod directed;
mod facts;
mod game;
mod invariants;
mod orders;
#[cfg(feature = "postgres")]
#[path = "../common/postgres.rs"]
mod postgres;
mod process;
mod protocol;
mod random;
mod stored;
