//! Moves a whole vault between backends.

use crate::backend::{self, Findings, IfMissing, Location, OpenOptions, Role};
use crate::error::Result;
use crate::host::{Clock, Host};

/// Copies the vault at `from` to `to`, which must be missing or empty. Each is a directory or a
/// `postgres://` URL. The copy has all history, pins, policies and receipts as of one moment, and no
/// locks. The original stays as it is.
///
/// The copy is read back and compared, value by value, before it becomes a vault. `progress` is
/// called for each key that is written, and for each that is read back.
///
/// It works while game servers run, but lacks what they save after it began. Stop them first if the
/// copy is to take the original's place.
///
/// # Errors
/// `Corrupt` if the original is damaged: [`salvage`](super::salvage) it first. After any error but
/// `OutcomeUnknown`, `to` holds none of the data.
pub fn copy(
    from: impl Into<Location>,
    to: impl Into<Location>,
    progress: impl Fn(),
) -> Result<Findings> {
    let (to, host) = (to.into(), Host::new(Clock::system()));
    let as_tool = OpenOptions { role: Role::Visitor, ..OpenOptions::default() };
    backend::copy(&*from.into().open(IfMissing::Fail, as_tool, &host)?, &to, &host, &progress)
        .map_err(|error| error.about(format_args!("cannot copy to {to:?}")))
}
