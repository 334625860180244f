//! The PostgreSQL backend against real clusters, which each test starts, breaks and removes.
//!
//! `.ci/with-postgres cargo test --test cluster -- --ignored --nocapture`

#![cfg(unix)]

mod crash;
mod cut_short;
mod failover;
mod hosts;
mod passwords;
mod schemas;
mod support;
mod tls;
