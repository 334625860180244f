//! Bounds on a request's size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use bytesize::ByteSize;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::timeout;

use super::Refusal;

/// A body that says it is too large is refused unread.
pub async fn read_body(body: Body, most: ByteSize, within: Duration) -> Result<Bytes, Refusal> {
    let too_large = || {
        let message = format_args!("the body is over the limit of {} bytes", most.as_u64());
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > most.as_u64() {
        return Err(too_large());
    }
    let limited = Limited::new(body, most.as_u64().try_into().unwrap_or(usize::MAX));
    match timeout(within, limited.collect()).await {
        Ok(Ok(all)) => Ok(all.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => {
            Err(Refusal::new(StatusCode::BAD_REQUEST, format_args!("the body is broken: {error}")))
        }
        Err(_) => Err(Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            format_args!("the body did not arrive within {within:?}"),
        )),
    }
}

/// Parses or prints `bytes` of JSON. If those are many, other requests go on meanwhile on another thread.
pub fn convert<T>(bytes: u64, work: impl FnOnce() -> T) -> T {
    if bytes < 32 << 10 { work() } else { tokio::task::block_in_place(work) }
}

/// Stops waiting for `work`. What it has asked of the vault goes on.
pub async fn in_time<T>(within: Duration, work: impl Future<Output = T>) -> Result<T, Refusal> {
    timeout(within, work).await.map_err(|_| {
        let message =
            format_args!("the vault did not answer within {within:?}; a change may still be made");
        Refusal::new(StatusCode::GATEWAY_TIMEOUT, message)
    })
}
