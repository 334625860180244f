//! The client's side of replication, and the messages that reach it. It needs no feature.

pub(crate) mod message;
mod mirror;
pub(crate) mod order;

pub use message::Trouble;
pub use mirror::{Mirror, MirrorEvent};
