//! Purchases: recorded first, and delivered exactly once.

mod gifts;
mod granting;
mod handlers;
mod history;
mod once;
mod pending;
mod refunds;
mod restores;
