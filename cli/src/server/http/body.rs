//! A request's body, within bounds on its size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use bytesize::ByteSize;
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::time::timeout;

use super::{Code, Refusal};

/// `pay` is given the declared length beforehand, or else that of each chunk as it comes. So a body that
/// says it is too large, or cannot be paid for, is refused unread.
pub async fn read_body(
    mut body: Body,
    most: ByteSize,
    within: Duration,
    mut pay: impl FnMut(u64) -> Result<(), Refusal>,
) -> Result<Bytes, Refusal> {
    let mut allowed = 0;
    let mut allow = |len: u64| {
        if len > most.as_u64() {
            let message = format_args!("the body is over the limit of {} bytes", most.as_u64());
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let more = len.saturating_sub(allowed);
        allowed += more;
        pay(more)
    };
    let declared = body.size_hint().lower();
    allow(declared)?;
    let collect = async {
        let mut all = Vec::new();
        while let Some(frame) = body.frame().await {
            let broken =
                |why| Refusal::invalid(Code::Unknown, format!("the body is broken: {why}"));
            let Ok(chunk) = frame.map_err(broken)?.into_data() else { continue };
            // A small body comes in one piece, and needs no copy.
            if declared > 0 && chunk.len() as u64 == declared {
                return Ok(chunk);
            }
            allow((all.len() + chunk.len()) as u64)?;
            all.reserve((declared as usize).saturating_sub(all.len()));
            all.extend_from_slice(&chunk);
        }
        Ok(Bytes::from(all))
    };
    timeout(within, collect).await.unwrap_or_else(|_| {
        let message = format_args!("the body did not arrive within {within:?}");
        Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message))
    })
}

pub fn parse_json<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(|error| {
        Refusal::invalid(Code::ContentNotJson, format_args!("the body is not valid: {error}"))
    })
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
