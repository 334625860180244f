//! The one error type of the library.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

/// The result of a call into the library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in terms of what the caller can do about it.
// Their order is stored and sent, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request can never work: a bad name, path or value, or a limit passed. Fix the caller.
    InvalidInput,
    /// The vault, key, version or path does not exist.
    NotFound,
    /// The stored value does not fit the type asked for. It is untouched.
    WrongType,
    /// Another session holds the key. Try again when it has left.
    SessionLocked,
    /// The lock was taken over or released. This holder can never write again.
    LockLost,
    /// An operator's rollback, restore or erasure has closed the key. Try again when it is over.
    Barred,
    /// A restore would undo one side of a trade. Choose what becomes of the partners.
    CutsATrade,
    /// The player is not here, is still loading, or runs on default data.
    NotLoaded,
    /// One of your callbacks panicked or returned [`Error::rejected`]. It changed nothing.
    Rejected,
    /// The request was dropped from its queue on demand, before it ran.
    Skipped,
    /// A queue is full or a key is too contended. Nothing was written; slow down.
    Busy,
    /// Storage failed and nothing was written. Try again later.
    Unavailable,
    /// The disk is full and nothing was written. Make room and try again.
    DiskFull,
    /// The write may or may not have been applied. Read before you repeat it.
    OutcomeUnknown,
    /// Another process, or another open vault, owns the directory.
    InUse,
    /// The directory is not a vault, or its data is newer than this program.
    Incompatible,
    /// Stored data fails its checksum or is missing. Call an operator.
    Corrupt,
    /// The session has ended or the vault has shut down.
    Closed,
}

/// An [`ErrorKind`] with a message that names the store, key and path concerned.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string().into();
        Self { kind, message }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// The error with which a product handler or a validator refuses.
    pub fn rejected(reason: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Rejected, reason)
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts `subject` in front of the message.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind, format_args!("{subject}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `main` and `unwrap` print this form, so it has to read well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Error {}

/// Runs code that we do not control, and turns its panic into an error.
pub(crate) fn catch_panic<T>(what: &str, code: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("no message");
        Error::rejected(format_args!("{what} panicked: {text}"))
    })
}
