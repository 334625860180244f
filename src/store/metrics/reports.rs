//! How one process gets the figures of the others: through temporary entries, which every backend has.
//!
//! Whoever wants them keeps one entry alive. Each vault looks for that, and writes nothing without it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;

use super::Metrics;
use crate::backend::{Lifetime, Mutation, STEP, Scan, Write};
use crate::error::{Error, Result};
use crate::record::{Address, GLOBAL_SCOPE, Reserved};
use crate::store::requests::{Class, Client, Storage};

/// No temporary store of a user can have this name.
const STORE: &str = "\u{1}metrics";
const LOOK_EVERY: Duration = Duration::from_secs(1);
const REPORT_EVERY: Duration = Duration::from_secs(5);
const WANTED_FOR: Duration = Duration::from_secs(60);
/// Long enough for a server's silence to be noticed.
const KEPT_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
pub(crate) struct Reporter {
    has_reported: AtomicBool,
    /// Held during each write of the report.
    writing: tokio::sync::Mutex<()>,
}

fn address(key: &str) -> Address {
    Reserved::Temporary.address(Address::new(STORE, GLOBAL_SCOPE, key).as_str())
}

fn wanted() -> Address {
    address("wanted")
}

fn report_of(run: impl std::fmt::Display) -> Address {
    address(&format!("report/{run}"))
}

async fn put(storage: &Storage, address: Address, value: Bytes, time: Duration) -> Result<()> {
    let put = Mutation::PutEntry { value, lifetime: Lifetime::Timed(time) };
    storage.commit(vec![Write::entry(address, None, put)]).await.map(drop)
}

/// Asks for reports, and returns those of the others.
pub(super) async fn collect(client: &Arc<Client>) -> Result<Vec<Metrics>> {
    let storage = Storage::new(client.clone(), Class::Upkeep);
    let asked = storage.read_entry(&wanted()).await?;
    if asked.is_none_or(|asked| client.backend.now().distance(asked.time) >= REPORT_EVERY) {
        put(&storage, wanted(), Bytes::new(), WANTED_FOR).await?;
    }
    let scan = Scan { prefix: report_of("").as_str().into(), after: None, limit: STEP };
    let entries = storage.query(|backend| backend.scan_entries(&scan)).await?;
    // A newer server's report may not be readable here.
    let reports = entries.iter().filter_map(|(_, entry)| rmp_serde::from_slice(&entry.value).ok());
    Ok(reports.filter(|report: &Metrics| report.run != client.lease.id.0).collect())
}

impl Reporter {
    /// Runs for as long as the vault does.
    pub(in crate::store) async fn keep_reporting(client: Arc<Client>, read: impl Fn() -> Metrics) {
        let (clock, mut pause) = (&client.host.clock, LOOK_EVERY);
        loop {
            clock.sleep_until(clock.after(pause)).await;
            pause = report_if_wanted(&client, &read).await.unwrap_or_else(|error| {
                tracing::debug!(%error, "the metrics were not reported");
                REPORT_EVERY
            });
        }
    }

    /// Takes the report back, so that a shutdown is not taken for a server that has fallen silent.
    pub(in crate::store) async fn withdraw(client: &Arc<Client>) {
        let Self { has_reported, writing } = &client.reporter;
        if has_reported.load(Ordering::Acquire) {
            let _writing = writing.lock().await;
            let deletion = Write::lasting(report_of(client.lease.id.0), None);
            let _ = Storage::new(client.clone(), Class::Upkeep).commit(vec![deletion]).await;
        }
    }
}

/// Returns how long to pause.
async fn report_if_wanted(client: &Arc<Client>, read: &impl Fn() -> Metrics) -> Result<Duration> {
    let storage = Storage::new(client.clone(), Class::Upkeep);
    if storage.read_entry(&wanted()).await?.is_none() || client.is_closing() {
        return Ok(LOOK_EVERY);
    }
    let _writing = client.reporter.writing.lock().await;
    client.reporter.has_reported.store(true, Ordering::Release);
    let report = rmp_serde::to_vec_named(&read()).map_err(Error::invalid)?;
    put(&storage, report_of(client.lease.id.0), report.into(), KEPT_FOR).await?;
    Ok(REPORT_EVERY)
}
