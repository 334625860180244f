//! The console's files, which are built into the binary, and what a browser may do with them.

use std::sync::Arc;

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::Response;
use axum::routing::get;

use crate::server::App;

/// Nothing inline, nothing from elsewhere, no frame around it, and no string taken as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "index.html",
    "icon.svg",
    "css/base.css",
    "css/layout.css",
    "css/parts.css",
    "css/record.css",
    "js/main.js",
    "js/api.js",
    "js/dom.js",
    "js/format.js",
    "js/places.js",
    "js/session.js",
    "js/parts/chart.js",
    "js/parts/dialog.js",
    "js/parts/diff.js",
    "js/parts/listing.js",
    "js/parts/tree.js",
    "js/parts/widgets.js",
    "js/views/frame.js",
    "js/views/keys.js",
    "js/views/overview.js",
    "js/views/sign-in.js",
    "js/views/stores.js",
    "js/views/record/actions.js",
    "js/views/record/history.js",
    "js/views/record/ledger.js",
    "js/views/record/page.js",
    "js/views/record/restore.js",
    "js/views/record/value.js",
];

pub(super) fn routes() -> Router<Arc<App>> {
    FILES.iter().fold(Router::new(), |routes, &(name, text)| {
        let media_type = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = format!("/console/{}", name.trim_end_matches("index.html"));
        routes.route(&path, get(([(CONTENT_TYPE, media_type)], text)))
    })
}

pub async fn confine(mut response: Response) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        // Players' data stays out of the browser's cache, where no erasure would reach it.
        (CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, it)| (name, HeaderValue::from_static(it))));
    response
}
