//! Who is calling, and whether they may.

mod allowance;
mod keyring;

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
pub use keyring::Keyring;
use parking_lot::Mutex;
use playervault::AdminNote;

use self::allowance::Allowance;
use super::App;
use super::http::{Refusal, in_time, read_body};
use crate::api_keys::KeyRole;

/// The holder of a valid key. Routes behind [`guard`] find it in the request's extensions.
pub struct Caller {
    pub name: String,
    pub role: KeyRole,
    allowance: Mutex<Allowance>,
}

impl Caller {
    pub fn require(&self, needed: KeyRole) -> Result<(), Refusal> {
        let Self { name, role, .. } = self;
        if *role >= needed {
            return Ok(());
        }
        let message = format_args!("this needs the role {needed}, and key {name:?} has {role}");
        Err(Refusal::new(StatusCode::FORBIDDEN, message))
    }

    /// What their changes are signed with.
    pub fn note(&self) -> AdminNote {
        AdminNote { actor: format!("api-key:{}", self.name), reason: None }
    }
}

/// Checks the key, its rate and its role, and only then reads the body. A route that needs more than
/// reading or writing says so itself.
pub(super) async fn guard(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let caller = app.keyring.find(presented_key(request.headers())?).await?;
    let mut response = let_in(&app, &caller, request, next).await.into_response();
    let mut allowance = caller.allowance.lock();
    allowance.charge(response.body().size_hint().lower());
    allowance.describe(Instant::now(), &mut response);
    Ok(response)
}

async fn let_in(
    app: &App,
    caller: &Arc<Caller>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    caller.allowance.lock().admit(Instant::now())?;
    caller.require(if request.method().is_safe() { KeyRole::Read } else { KeyRole::Write })?;
    let (mut head, body) = request.into_parts();
    // Beforehand, so that one key cannot have many large bodies on their way.
    let declared = Some(body.size_hint().lower()).filter(|len| *len <= app.limits.max_body.0);
    caller.allowance.lock().charge(declared.unwrap_or(0));
    let body = read_body(body, app.limits.max_body, app.limits.timeout).await?;
    caller.allowance.lock().charge((body.len() as u64).saturating_sub(declared.unwrap_or(0)));
    head.extensions.insert(caller.clone());
    in_time(app.limits.timeout, next.run(Request::from_parts(head, Body::from(body)))).await
}

/// Prometheus can send only the second form.
fn presented_key(headers: &HeaderMap) -> Result<&[u8], Refusal> {
    let bearer = || headers.get(AUTHORIZATION)?.as_bytes().strip_prefix(b"Bearer ");
    headers.get("x-api-key").map(|key| key.as_bytes()).or_else(bearer).ok_or_else(|| {
        let message = "send an API key in x-api-key; `playervault api-key create` makes one";
        Refusal::new(StatusCode::UNAUTHORIZED, message)
    })
}
