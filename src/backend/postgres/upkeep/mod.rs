//! Retention, purging, and moving a whole vault in or out.

mod dump;
mod load;
mod pass;
mod purge;
mod schedule;
mod session;
mod thin;

pub(super) use dump::dump;
pub(in super::super) use load::load;
