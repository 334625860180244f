//! The way of a request. Whatever is not named here as open needs a key.
//!
//! It is plain code and not layers, each of which would box and clone for every request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tower_service::Service;

use super::http::{Dialect, Refusal};
use super::{App, access, cloud, console};

/// So that a client which tries again in a loop takes little of the machine.
const BEFORE_TURNING_AWAY: Duration = Duration::from_millis(50);

pub(super) struct Routes {
    app: Arc<App>,
    with_a_key: Router,
    /// Its pages are open, and it guards the rest itself.
    console: Router,
}

impl Routes {
    pub(super) fn new(app: Arc<App>) -> Self {
        let with_a_key = cloud::routes().route("/metrics", get(metrics));
        let [with_a_key, console] = [with_a_key, console::routes(&app)].map(|routes| {
            let wrong_method = async || {
                Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method")
            };
            routes
                .method_not_allowed_fallback(wrong_method)
                .fallback(async || Refusal::not_found("there is nothing at this path"))
                .with_state(app.clone())
        });
        Self { app, with_a_key, console }
    }

    pub(super) async fn answer(self: Arc<Self>, request: Request) -> Response {
        let Self { app, with_a_key, console } = &*self;
        let (dialect, started) = (Dialect::of(request.uri().path()), Instant::now());
        let response = match (request.method(), request.uri().path()) {
            (&Method::GET | &Method::HEAD, "/health") => "ok\n".into_response(),
            // It has a signature in place of a key.
            (&Method::POST, "/webhooks/erasure") => {
                Box::pin(app.erasures.receive(request, app.limits.timeout)).await.into_response()
            }
            (_, path) if path == "/" || path.starts_with("/console") => {
                console.clone().call(request).await.into_response()
            }
            _ => {
                let route = |request| with_a_key.clone().call(request);
                access::guard(app, request, route).await.into_response()
            }
        };
        if matches!(response.status().as_u16(), 401 | 413 | 429) {
            tokio::time::sleep(BEFORE_TURNING_AWAY).await;
        }
        app.monitor.traffic.count(dialect, response.status(), started.elapsed());
        dialect.word(response)
    }
}

async fn metrics(State(app): State<Arc<App>>) -> Result<Response, Refusal> {
    app.monitor.scrape(app.vault.metrics())
}
