//! Why a request was not done, and the three shapes in which Open Cloud says so.

use std::fmt::{self, Display};

use axum::body::Body;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use playervault::ErrorKind;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    code: Code,
    message: String,
}

/// The `datastoreErrorCode` of v1. Some clients fail on one that Roblox does not have.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Code {
    ChecksumMismatch,
    ContentNotJson,
    ContentTooBig,
    EntryNotFound,
    ExclusiveCreateAndMatchVersionCannotBeSet,
    ExistingValueNotNumeric,
    IncrementValueTooLarge,
    IncrementValueTooSmall,
    InsufficientScope,
    InvalidAttributes,
    InvalidCursor,
    InvalidDataStoreName,
    InvalidDataStoreScope,
    InvalidEndTime,
    InvalidEntryKey,
    InvalidSortOrder,
    InvalidStartTime,
    InvalidUniverseId,
    InvalidUserIds,
    InvalidVersionId,
    TooManyRequests,
    Unknown,
    VersionNotFound,
}

/// The family of a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    V2,
    V1,
    OrderedV1,
    Other,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        let code = match status {
            StatusCode::FORBIDDEN => Code::InsufficientScope,
            StatusCode::NOT_FOUND => Code::EntryNotFound,
            StatusCode::PAYLOAD_TOO_LARGE => Code::ContentTooBig,
            StatusCode::TOO_MANY_REQUESTS => Code::TooManyRequests,
            _ => Code::Unknown,
        };
        Self { status, code, message: message.to_string() }
    }

    pub fn invalid(code: Code, message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message).with_code(code)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// For a connection on which no request has come.
    pub(super) fn as_raw_response(&self) -> String {
        let (status, body) = (self.status, self.body(Dialect::Other).to_string());
        let headers = "connection: close\r\ncontent-type: application/json";
        format!("HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    }

    fn body(&self, dialect: Dialect) -> Value {
        let Self { status, code, message } = self;
        let name = match status.as_u16() {
            403 if dialect != Dialect::V2 => "INSUFFICIENT_SCOPE",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            405 => "NOT_IMPLEMENTED",
            408 | 504 => "DEADLINE_EXCEEDED",
            409 => "ABORTED",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            ..500 => "INVALID_ARGUMENT",
            _ => "INTERNAL",
        };
        // At Roblox a gateway checks the key, before the request reaches any API.
        match if *status == StatusCode::UNAUTHORIZED { Dialect::Other } else { dialect } {
            Dialect::V2 | Dialect::OrderedV1 => json!({"code": name, "message": message}),
            Dialect::V1 => {
                let detail =
                    json!({"errorDetailType": "DatastoreErrorInfo", "datastoreErrorCode": code});
                json!({"error": name, "message": message, "errorDetails": [detail]})
            }
            Dialect::Other => json!({"errors": [{"code": 0, "message": message}]}),
        }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<playervault::Error> for Refusal {
    fn from(error: playervault::Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            InvalidInput | WrongType => StatusCode::BAD_REQUEST,
            NotFound => StatusCode::NOT_FOUND,
            SessionLocked | Barred | Rejected => StatusCode::CONFLICT,
            // On this the console offers its choices for the partners.
            CutsATrade => StatusCode::UNPROCESSABLE_ENTITY,
            Busy => StatusCode::TOO_MANY_REQUESTS,
            Unavailable | DiskFull | Closed => StatusCode::SERVICE_UNAVAILABLE,
            OutcomeUnknown => {
                let message = format_args!("the change may or may not be saved: {error}");
                return Self::internal(message);
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<tokio::task::JoinError> for Refusal {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

/// It has no body until [`Dialect::word`] gives it one.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

impl Dialect {
    pub fn of(path: &str) -> Self {
        match path.split('/').nth(1) {
            Some("cloud") => Self::V2,
            Some("datastores") => Self::V1,
            Some("ordered-data-stores") => Self::OrderedV1,
            _ => Self::Other,
        }
    }

    pub fn word(self, mut response: Response) -> Response {
        if let Some(refusal) = response.extensions_mut().remove::<Refusal>() {
            *response.body_mut() = Body::from(refusal.body(self).to_string());
            let headers = response.headers_mut();
            headers.remove(CONTENT_LENGTH);
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        response
    }
}
