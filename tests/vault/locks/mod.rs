//! Session locks on their own, without players.

mod expiry;
mod holding;
mod leases;
mod takeover;
mod waiting;
