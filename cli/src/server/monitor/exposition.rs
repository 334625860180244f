//! The page that Prometheus scrapes.

use std::fmt;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use playervault::{Metrics, RequestMetrics};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::vitals::report_age;
use super::{AlertKind, Monitor, Observation};
use crate::server::http::Refusal;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
/// A name, its help, and how to get it from a server's figures.
type Figure<T> = (&'static str, &'static str, fn(&Metrics) -> T);

const COUNTERS: [Figure<u64>; 5] = [
    ("retries", "Attempts that failed and were made again", |it| it.retries),
    ("lock_conflicts", "Writes, joins and locks that met a lock", |it| it.lock_conflicts),
    ("commits", "Commits that were applied", |it| it.commits),
    ("written_bytes", "Values and changes in those commits", |it| it.bytes_written),
    ("read_bytes", "Values of records that were read", |it| it.bytes_read),
];

const GAUGES: [Figure<f64>; 4] = [
    ("queued_requests", "Requests in the queues of keys", |it| it.queued as f64),
    ("sessions", "Sessions that have not ended", |it| it.sessions as f64),
    ("unsaved_sessions", "Sessions with unsaved changes", |it| it.unsaved_sessions as f64),
    ("oldest_unsaved_seconds", "Age of the oldest unsaved change", |it| {
        it.oldest_unsaved.as_secs_f64()
    }),
];

struct Scrape {
    own: Metrics,
    seen: Observation,
    pending_erasures: u64,
}

impl Monitor {
    pub fn scrape(&self, own: Metrics) -> Result<Response, Refusal> {
        let (mut registry, mut page) = (Registry::with_prefix("playervault"), String::new());
        self.traffic.register(&mut registry);
        let (seen, pending_erasures) = (self.seen.lock().clone(), self.erasures.count());
        registry.register_collector(Box::new(Scrape { own, seen, pending_erasures }));
        text::encode(&mut page, &registry).map_err(Refusal::internal)?;
        Ok(([(CONTENT_TYPE, OPEN_METRICS)], page).into_response())
    }
}

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        self.requests(&mut out)?;
        for (name, help, read) in COUNTERS {
            counters(&mut out, name, help, self.servers().map(|(labels, it)| (labels, read(it))))?;
        }
        for (name, help, read) in GAUGES {
            gauges(&mut out, name, help, self.servers().map(|(labels, it)| (labels, read(it))))?;
        }
        let ages =
            self.servers().map(|(labels, it)| (labels, report_age(it, &self.own).as_secs_f64()));
        gauges(&mut out, "report_age_seconds", "Age of a server's figures", ages)?;
        self.vault(&mut out)
    }
}

impl Scrape {
    fn servers(&self) -> impl Iterator<Item = (Labels, &Metrics)> {
        [&self.own].into_iter().chain(&self.seen.others).map(|server| {
            let run = format!("{:08x}", server.run.as_fields().0);
            (vec![("server", server.server.clone()), ("run", run)], server)
        })
    }

    fn operations(&self) -> impl Iterator<Item = (Labels, &RequestMetrics)> {
        self.servers().flat_map(|(labels, server)| {
            let requests = server.requests.iter();
            requests.map(move |of| (with(&labels, "operation", label(of.operation)), of))
        })
    }

    fn requests(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let outcomes = self.operations().flat_map(|(labels, of)| {
            let failed = of.failed.iter().map(|(kind, count)| (label(kind), *count));
            let outcomes = [("ok".into(), of.succeeded)].into_iter().chain(failed);
            outcomes.map(move |(outcome, count)| (with(&labels, "outcome", outcome), count))
        });
        counters(out, "requests", "Requests that are over", outcomes)?;

        let help = "The time that requests took, with queues and retries";
        let mut family =
            out.encode_descriptor("request_seconds", help, None, MetricType::Histogram)?;
        for (labels, of) in self.operations() {
            let bounds = RequestMetrics::LATENCIES.iter().map(|bound| bound.as_secs_f64());
            let buckets =
                Vec::from_iter(bounds.chain([f64::INFINITY]).zip(of.by_latency.iter().copied()));
            let (sum, count) = (of.time.as_secs_f64(), of.by_latency.iter().sum());
            family
                .encode_family(&labels)?
                .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
        }
        Ok(())
    }

    fn vault(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let Observation { usage, stores, firing, trouble, .. } = &self.seen;
        let totals = [
            ("vault_up", "Whether it takes reads and writes", Some(trouble.is_none().into())),
            ("disk_bytes", "Its files or tables", usage.and_then(|usage| usage.disk_bytes)),
            ("value_bytes", "Its current values", usage.map(|usage| usage.value_bytes)),
            ("keys", "Its keys that hold a value", usage.map(|usage| usage.keys)),
            ("stores", "Its data stores", usage.map(|usage| usage.stores)),
            ("pending_erasures", "Erasures that are not done", Some(self.pending_erasures)),
        ];
        for (name, help, total) in totals {
            let mut gauge = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            total.into_iter().try_for_each(|total| gauge.encode_gauge(&(total as f64)))?;
        }
        let stores = stores.iter().map(|store| (vec![("store", store.name.clone())], store));
        let bytes = stores.clone().map(|(labels, store)| (labels, store.bytes as f64));
        gauges(out, "store_bytes", "A store's current values", bytes)?;
        let keys = stores.map(|(labels, store)| (labels, store.keys as f64));
        gauges(out, "store_keys", "A store's keys that hold a value", keys)?;
        let alerts = AlertKind::ALL
            .map(|kind| (vec![("alert", kind.name().into())], firing.contains(&kind).into()));
        gauges(out, "alert_firing", "Whether an alert is on", alerts)
    }
}

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scrape").finish_non_exhaustive()
    }
}

fn counters(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    mut samples: impl Iterator<Item = (Labels, u64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Counter)?;
    samples.try_for_each(|(labels, count)| {
        family.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&count, None)
    })
}

fn gauges(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (Labels, f64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
    samples
        .into_iter()
        .try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
}

fn with(labels: &Labels, name: &'static str, value: String) -> Labels {
    labels.iter().cloned().chain([(name, value)]).collect()
}

/// The name of an enum's variant in snake case.
fn label(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").chars().fold(String::new(), |mut label, letter| {
        label.extend((letter.is_uppercase() && !label.is_empty()).then_some('_'));
        label.push(letter.to_ascii_lowercase());
        label
    })
}
