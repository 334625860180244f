//! Tells of alerts: in the log, and to a webhook.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{Certificate, TlsConfig};

use super::alerts::Change;

const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSES_S: [u64; 4] = [1, 5, 15, 60];
const MAX_WAITING: usize = 100;

/// The way to the thread that calls the webhook, if there is one.
pub struct Notifier(Option<SyncSender<String>>);

impl Notifier {
    /// No message quotes the URL, as it is often a secret.
    pub fn start(webhook: Option<&str>) -> Result<Self> {
        let Some(url) = webhook else { return Ok(Self(None)) };
        let is_http = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let url = url.parse().ok().filter(is_http);
        let url = url.context("the alert webhook must be an http:// or https:// URL")?;
        let (send, bodies) = sync_channel::<String>(MAX_WAITING);
        let deliver_all = move || {
            let agent = agent();
            bodies.iter().for_each(|body| deliver(&agent, &url, &body));
        };
        thread::Builder::new().name("playervault-alerts".into()).spawn(deliver_all)?;
        Ok(Self(Some(send)))
    }

    pub fn tell(&self, change: Change) {
        let (alert, state, text) = match change {
            Change::Fired(kind, why) => {
                let text = format!("alert {}: {why}", kind.name());
                tracing::warn!("{text}");
                (kind.name(), "firing", text)
            }
            Change::Resolved(kind) => {
                let text = format!("alert {} is over", kind.name());
                tracing::info!("{text}");
                (kind.name(), "resolved", text)
            }
        };
        let (time, text) = (jiff::Timestamp::now().to_string(), format!("playervault {text}"));
        // Slack shows `text`, and Discord `content`.
        let body =
            json!({"alert": alert, "state": state, "time": time, "text": text, "content": text});
        if self.0.as_ref().is_some_and(|send| send.try_send(body.to_string()).is_err()) {
            tracing::error!("the alert webhook is too far behind to be told of this");
        }
    }
}

fn agent() -> Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let provider = rustls::crypto::ring::default_provider();
    let roots = rustls_native_certs::load_native_certs().certs;
    let tls = TlsConfig::builder()
        .root_certs(roots.iter().map(|root| Certificate::from_der(root).to_owned()).into())
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let config = Agent::config_builder().tls_config(tls.build()).timeout_global(Some(TIMEOUT));
    config.max_redirects(0).http_status_as_error(false).build().into()
}

fn deliver(agent: &Agent, url: &Uri, body: &str) {
    let mut pauses = PAUSES_S.into_iter();
    loop {
        let error = match agent.post(url).content_type("application/json").send(body) {
            Ok(reply) if reply.status().is_success() => return,
            Ok(reply) => format!("it answered {}", reply.status()),
            Err(ureq::Error::BadUri(_)) => "its URL is not valid".into(),
            Err(error) => error.to_string(),
        };
        let Some(pause) = pauses.next() else {
            return tracing::error!(%error, "the alert webhook was not told");
        };
        tracing::warn!(%error, "the alert webhook failed, and will be tried again");
        thread::sleep(Duration::from_secs(pause));
    }
}
