//! Purchases: recorded first, and delivered exactly once.

mod granting;
mod handlers;
mod history;
mod once;
mod pending;
mod restores;
