//! What PostgreSQL's errors mean to a caller.

use std::iter;

use tokio_postgres::error::Severity;

use crate::error::{Error, ErrorKind};

/// For a statement that was sent. Unless the server says that it rolled back, it may have committed.
pub(super) fn failure(error: tokio_postgres::Error) -> Error {
    let rolled_back =
        error.as_db_error().is_some_and(|db| db.parsed_severity() == Some(Severity::Error));
    let error = connect_failure(&error);
    if rolled_back { error } else { Error::new(ErrorKind::OutcomeUnknown, error) }
}

pub(super) fn connect_failure(error: &tokio_postgres::Error) -> Error {
    let Some(db) = error.as_db_error() else {
        return Error::new(
            ErrorKind::Unavailable,
            format_args!("PostgreSQL: {}", with_causes(error)),
        );
    };
    let kind = match db.code().code() {
        "23505" => {
            return crate::backend::corrupt(
                "the key is damaged: it has versions that its row does not know of",
            );
        }
        "XX001" | "XX002" => ErrorKind::Corrupt,
        "53100" => ErrorKind::DiskFull,
        // A wrong login, an unknown database, or a missing right.
        "28000" | "28P01" | "3D000" | "42501" => ErrorKind::InvalidInput,
        // Our own refusal, or a name in the schema that is taken.
        "PV001" | "42P07" | "42710" | "42723" => ErrorKind::Incompatible,
        _ => ErrorKind::Unavailable,
    };
    // Without the detail, which can quote players' data.
    Error::new(kind, format_args!("PostgreSQL: {}", db.message()))
}

/// For an attempt that has certainly changed nothing. Whatever its cause, an operator may mend it,
/// so a final save must go on trying.
pub(super) fn passing(error: Error) -> Error {
    match error.kind() {
        ErrorKind::DiskFull | ErrorKind::Corrupt => error,
        _ => Error::new(ErrorKind::Unavailable, error),
    }
}

pub(super) fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
