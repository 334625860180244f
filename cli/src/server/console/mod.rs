//! The console: the pages in `cli/console`, and the routes that they call. The manual is
//! `docs/console.md`.
//!
//! These routes serve those pages alone, and may change with them. Whatever a player or a game has
//! stored leaves here as JSON text inside a string, since a browser would round 64-bit integers.

mod assets;
mod call;
mod edit;
mod first_link;
mod history;
mod premises;
mod record;
mod restore;
mod stores;
mod tree;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
pub(super) use first_link::FirstLink;
use serde_json::json;

use self::call::{Answer, Call, reading, writing};
use super::{App, access};

/// The key travels in a header and never in a cookie, so no other site's page can make a browser send it.
pub(super) fn routes(app: &Arc<App>) -> Router<Arc<App>> {
    let with_a_key = Router::new()
        .route("/caller", reading(caller))
        .route("/overview", reading(overview))
        .route("/stores", reading(stores::list))
        .route("/stores/delete", writing(stores::delete))
        .route("/stores/undelete", writing(stores::undelete))
        .route("/keys", reading(stores::keys))
        .route("/search", reading(stores::search))
        .route("/record", reading(record::describe))
        .route("/record/tree", reading(tree::branch))
        .route("/record/json", reading(record::json))
        .route("/record/purchases", reading(record::purchases))
        .route("/record/versions", reading(history::versions))
        .route("/record/diff", reading(history::diff))
        .route("/record/trades", reading(history::trades))
        .route("/record/pin", writing(history::pin))
        .route("/record/restore", reading(restore::preview).merge(writing(restore::run)))
        .route("/record/edit", writing(edit::edit))
        .route("/record/delete", writing(record::delete))
        .route("/record/unlock", writing(record::unlock))
        .route_layer(from_fn_with_state(app.clone(), guard));
    assets::routes()
        .nest("/console/api", with_a_key)
        .route("/console/api/first-link", post(first_link::redeem))
        .route("/", get(async || Redirect::temporary("console/")))
        .route("/console", get(async || Redirect::temporary("console/")))
        .layer(map_response(assets::confine))
}

async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> impl IntoResponse {
    access::guard(&app, request, |request| next.run(request)).await
}

fn caller(call: &Call) -> Answer {
    Ok(json!({"name": call.caller.name, "role": call.caller.role}))
}

fn overview(call: &Call) -> Answer {
    let span = Duration::from_secs(call.required("seconds")?);
    Ok(json!(call.app.monitor.overview(span)))
}
