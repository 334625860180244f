//! Setup and checks that the tests share. Only this module opens a backend.

mod backends;
mod game;
mod server;
mod waiting;

use std::time::Duration;

pub(crate) use backends::on_every_backend;
pub use backends::{Backend, Place, fresh_opener};
pub use game::*;
pub use macro_rules_attribute::apply;
pub use playervault::testing::{Fault, Requests};
pub use playervault::{At, Document, Error, ErrorKind};
pub use serde_json::{Value, json};
pub use server::*;
pub use waiting::*;

pub const MILLISECOND: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(60 * 60);
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub fn document(value: Value) -> Document {
    Document::encode(&value).unwrap()
}

/// Checks the kind of `error`, and that its message names the cause.
#[track_caller]
pub fn assert_error(error: Error, kind: ErrorKind, naming: &str) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(naming), "{error:?} does not mention {naming:?}");
}
