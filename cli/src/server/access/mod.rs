//! Who is calling, and whether they may.

mod allowance;
mod keyring;
mod tab;

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
pub use keyring::Keyring;
use parking_lot::Mutex;
use playervault::{AdminNote, Entry};
pub use tab::Tab;

use self::allowance::Allowance;
use super::App;
use super::http::{Refusal, in_time, read_body};
use crate::api_keys::KeyRole;

/// What a route behind [`guard`] finds in the request's extensions.
#[derive(Clone)]
pub struct Admitted {
    pub caller: Arc<Caller>,
    pub body: Bytes,
}

/// The holder of a valid key.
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

    /// For a transform, which has read the value before it can be refused.
    pub fn charge_for(&self, entry: &Entry) {
        self.allowance.lock().charge(entry.info().map_or(0, |info| info.size()));
    }

    /// What their changes are signed with.
    pub fn note(&self) -> AdminNote {
        AdminNote { actor: ["api-key:", &self.name].concat(), reason: None }
    }
}

/// Checks the key, its rate and its role, and only then reads the body. A route that needs more than
/// reading or writing says so itself.
pub(super) async fn guard<Routed: Future<Output: IntoResponse>>(
    app: &App,
    request: Request,
    route: impl FnOnce(Request) -> Routed,
) -> Result<Response, Refusal> {
    let caller = app.keyring.find(presented_key(request.headers())?).await?;
    let mut response = match admit(app, &caller, request).await {
        Ok(request) => in_time(app.limits.timeout, route(request)).await.into_response(),
        Err(refusal) => refusal.into_response(),
    };
    let mut allowance = caller.allowance.lock();
    allowance.charge(response.body().size_hint().lower());
    allowance.describe(&mut response);
    Ok(response)
}

async fn admit(app: &App, caller: &Arc<Caller>, request: Request) -> Result<Request, Refusal> {
    caller.allowance.lock().admit(Instant::now())?;
    caller.require(if request.method().is_safe() { KeyRole::Read } else { KeyRole::Write })?;
    let (mut head, body) = request.into_parts();
    // As it comes, so that one key cannot have many large bodies on their way.
    let mut tab = Tab::after(&[], caller);
    let pay = |bytes| tab.add_bytes(bytes);
    let body = read_body(body, app.limits.max_body, app.limits.timeout, pay).await?;
    head.extensions.insert(Admitted { caller: caller.clone(), body });
    Ok(Request::from_parts(head, Body::empty()))
}

/// Prometheus can send only the second form.
fn presented_key(headers: &HeaderMap) -> Result<&[u8], Refusal> {
    let bearer = || headers.get(AUTHORIZATION)?.as_bytes().strip_prefix(b"Bearer ");
    headers.get("x-api-key").map(|key| key.as_bytes()).or_else(bearer).ok_or_else(|| {
        let message = "send an API key in x-api-key; `playervault api-key create` makes one";
        Refusal::new(StatusCode::UNAUTHORIZED, message)
    })
}
