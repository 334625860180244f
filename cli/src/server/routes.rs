//! Which route needs what.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};

use super::http::{Dialect, Refusal};
use super::{App, access, cloud, console};

pub(super) fn all(app: Arc<App>) -> Router {
    let with_a_key = cloud::routes()
        .route("/metrics", get(metrics))
        .route_layer(from_fn_with_state(app.clone(), access::guard));
    Router::new()
        .merge(with_a_key)
        .merge(console::routes(&app))
        .route("/webhooks/erasure", post(erasure))
        .route("/health", get("ok\n"))
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method")
        })
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this path"))
        // Bodies are read by `http::read_body`, which has its own limits.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(app.clone(), finish))
        .with_state(app)
}

async fn metrics(State(app): State<Arc<App>>) -> Result<Response, Refusal> {
    app.monitor.scrape(app.vault.metrics(), app.erasures.pending())
}

/// It has a signature in place of a key.
async fn erasure(State(app): State<Arc<App>>, request: Request) -> Result<Response, Refusal> {
    app.erasures.receive(request, app.limits.timeout).await
}

/// Words a refusal as the path's API does, and counts the request.
async fn finish(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (dialect, started) = (Dialect::of(request.uri().path()), Instant::now());
    let response = dialect.word(next.run(request).await);
    app.monitor.traffic.count(dialect, response.status(), started.elapsed());
    response
}
