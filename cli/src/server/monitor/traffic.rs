//! Counts the HTTP requests.

use std::time::Duration;

use axum::http::StatusCode;
use playervault::RequestMetrics;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::server::http::Dialect;

type Labels = ([(&'static str, &'static str); 1], [(&'static str, u16); 1]);

pub struct Traffic {
    requests: Family<Labels, Counter>,
    latency: Histogram,
}

impl Default for Traffic {
    fn default() -> Self {
        let bounds = RequestMetrics::LATENCIES.iter().map(Duration::as_secs_f64);
        Self { requests: Family::default(), latency: Histogram::new(bounds) }
    }
}

impl Traffic {
    pub fn count(&self, dialect: Dialect, status: StatusCode, took: Duration) {
        let api = match dialect {
            Dialect::V2 => "v2",
            Dialect::V1 | Dialect::OrderedV1 => "v1",
            Dialect::Other => "other",
        };
        self.requests.get_or_create(&([("api", api)], [("status", status.as_u16())])).inc();
        self.latency.observe(took.as_secs_f64());
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register(
            "http_requests",
            "HTTP requests that were answered",
            self.requests.clone(),
        );
        registry.register("http_request_seconds", "The time that they took", self.latency.clone());
    }
}
