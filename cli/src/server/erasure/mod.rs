//! Roblox's right-to-erasure webhook. A request is saved, then acknowledged, and carried out afterwards.

mod backlog;
mod queue;
mod signature;

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use playervault::{UserId, Vault};
use serde::Deserialize;
use serde_json::json;

pub use self::backlog::Backlog;
use self::queue::Queue;
use self::signature::SECRET_VARIABLE;
pub use self::signature::Secret;
use super::http::{Code, Refusal, in_time, read_body};

/// It is read before anything is known of the sender.
const MAX_BODY: ByteSize = ByteSize::kib(64);
const ERASURE_EVENT: &str = "RightToErasureRequest";

pub struct Erasures {
    secret: Option<Secret>,
    queue: Arc<Queue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Notification {
    notification_id: String,
    event_type: String,
    event_payload: Option<Payload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Payload {
    user_id: Option<UserId>,
}

impl Erasures {
    /// Requests from earlier runs are carried out even if there is no secret now.
    pub fn start(
        vault: &Vault,
        is_directory: bool,
        secret: Option<Secret>,
    ) -> playervault::Result<Self> {
        let queue = Arc::new(Queue::new(vault, is_directory)?);
        tokio::spawn(queue.clone().keep_working());
        Ok(Self { secret, queue })
    }

    pub fn backlog(&self) -> Arc<Backlog> {
        self.queue.backlog.clone()
    }

    pub async fn receive(&self, request: Request, timeout: Duration) -> Result<Response, Refusal> {
        let Some(secret) = &self.secret else {
            let message = format_args!("the webhook is off, as {SECRET_VARIABLE} is not set");
            return Err(Refusal::not_found(message));
        };
        let (head, body) = request.into_parts();
        let body = read_body(body, MAX_BODY, timeout, |_| Ok(())).await?;
        let header = head.headers.get("roblox-signature").and_then(|header| header.to_str().ok());
        secret
            .check(header.unwrap_or_default(), &body, jiff::Timestamp::now())
            .map_err(|why| Refusal::new(StatusCode::UNAUTHORIZED, why))?;

        let invalid = |why: &dyn std::fmt::Display| {
            Refusal::invalid(Code::Unknown, format_args!("the notification is not valid: {why}"))
        };
        let Notification { notification_id, event_type, event_payload } =
            serde_json::from_slice(&body).map_err(|error| invalid(&error))?;
        // Roblox gives up on a URL that keeps refusing, so other events are acknowledged.
        let status = if event_type == ERASURE_EVENT {
            let user = event_payload.and_then(|payload| payload.user_id);
            let user = user.ok_or_else(|| invalid(&"it has no UserId"))?;
            let is_new = in_time(timeout, self.queue.add(&notification_id, user)).await??;
            if is_new { "accepted" } else { "duplicate" }
        } else {
            "ignored"
        };
        tracing::info!(event_type, notification_id, status, "the webhook was called");
        Ok(Json(json!({"status": status})).into_response())
    }
}
