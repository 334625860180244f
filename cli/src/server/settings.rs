//! The options of `serve`.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, value_parser};
use jiff::SignedDuration;

const LONGEST: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Args)]
#[command(after_long_help = "The erasure webhook is on if PLAYERVAULT_ERASURE_SECRET is set.")]
pub struct Settings {
    /// The address and port of the HTTP API; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8470")]
    pub(super) listen: SocketAddr,
    #[command(flatten)]
    pub(super) limits: HttpLimits,
    #[command(flatten)]
    pub(super) thresholds: Thresholds,
    /// Post each alert and its end to this URL, as JSON
    #[arg(long, value_name = "URL", env = "PLAYERVAULT_ALERT_WEBHOOK", hide_env_values = true)]
    pub(super) alert_webhook: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub(super) struct HttpLimits {
    /// Requests a second for each API key; every 64 KiB that is sent, read or answered counts as one more
    #[arg(long, value_name = "N", default_value = "200")]
    pub rate_limit: NonZeroU32,
    /// The largest body of a request
    #[arg(long, value_name = "SIZE", default_value = "16MiB")]
    pub max_body: ByteSize,
    /// How long to wait for a request's headers, for its body, for the vault, and for a reader
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = duration)]
    pub timeout: Duration,
}

#[derive(Args, Clone, Copy)]
pub(super) struct Thresholds {
    /// Alert if this share of one server's requests keeps failing
    #[arg(long = "alert-failures", value_name = "PERCENT", default_value = "5")]
    #[arg(value_parser = value_parser!(u64).range(1..=100))]
    pub failure_percent: u64,
    /// For how long failures must go on
    #[arg(long = "alert-failures-for", value_name = "TIME", default_value = "1m")]
    #[arg(value_parser = duration)]
    pub failures_for: Duration,
    /// Alert if a change is unsaved for this long; keep it above the game's autosave interval
    #[arg(long = "alert-unsaved", value_name = "TIME", default_value = "1m")]
    #[arg(value_parser = duration)]
    pub unsaved: Duration,
    /// Alert if a request to the erasure webhook is not finished after this long
    #[arg(long = "alert-erasure", value_name = "TIME", default_value = "1h")]
    #[arg(value_parser = duration)]
    pub erasure: Duration,
    /// Alert if the current values grow by this much within an hour
    #[arg(long = "alert-growth", value_name = "SIZE", default_value = "1GiB")]
    pub growth: ByteSize,
    /// Alert when the vault takes 80% of this on disk, and again at all of it; writes go on
    #[arg(long = "alert-quota", value_name = "SIZE")]
    pub quota: Option<ByteSize>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<SignedDuration>().ok().and_then(|time| time.try_into().ok());
    let is_sensible = |time: &Duration| !time.is_zero() && *time <= LONGEST;
    parsed.filter(is_sensible).ok_or("write a time such as 500ms, 30s, 5m or 2h, up to 720h")
}
