//! Watches the vault and its servers, for Prometheus and for alerts. The manual is `docs/monitoring.md`.

mod alerts;
mod exposition;
mod notifier;
mod recent;
mod traffic;
mod vitals;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use playervault::{Metrics, Paging, StoreInfo, Usage, Vault};
use tokio::time::{sleep, timeout};

use self::alerts::{AlertKind, Alerts};
pub use self::notifier::Notifier;
use self::recent::Recent;
use self::traffic::Traffic;
use self::vitals::Vitals;
use super::erasure::Backlog;
use super::settings::Thresholds;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const MEASURE_EVERY: Duration = Duration::from_secs(15);
const WAIT_FOR_THE_VAULT: Duration = Duration::from_secs(10);
/// A game may have a store for each player, and each is a time series.
const STORES_SHOWN: usize = 100;

pub struct Monitor {
    pub traffic: Traffic,
    erasures: Arc<Backlog>,
    seen: Arc<Mutex<Observation>>,
    recent: Arc<Mutex<Recent>>,
}

/// The last that was seen. A scrape gives this, so it works while the vault does not.
#[derive(Clone, Default)]
struct Observation {
    /// The processes other than this one.
    others: Vec<Metrics>,
    /// Why the last look failed.
    trouble: Option<String>,
    usage: Option<Usage>,
    stores: Vec<StoreInfo>,
    firing: Vec<AlertKind>,
}

impl Monitor {
    pub(super) fn start(
        vault: &Vault,
        erasures: Arc<Backlog>,
        thresholds: Thresholds,
        notifier: Notifier,
    ) -> Self {
        let (seen, recent) = (Arc::default(), Arc::default());
        tokio::spawn(keep_measuring(vault.clone(), Arc::clone(&seen)));
        let alerts = Alerts::new(thresholds);
        tokio::spawn(keep_watching(
            vault.clone(),
            erasures.clone(),
            Arc::clone(&seen),
            Arc::clone(&recent),
            alerts,
            notifier,
        ));
        Self { traffic: Traffic::default(), erasures, seen, recent }
    }
}

async fn keep_watching(
    vault: Vault,
    erasures: Arc<Backlog>,
    seen: Arc<Mutex<Observation>>,
    recent: Arc<Mutex<Recent>>,
    mut alerts: Alerts,
    notifier: Notifier,
) {
    let started = Instant::now();
    loop {
        let all = match timeout(WAIT_FOR_THE_VAULT, vault.metrics_of_all()).await {
            Ok(answer) => answer.map_err(|error| error.to_string()),
            Err(_) => Err(format!("it did not answer within {WAIT_FOR_THE_VAULT:?}")),
        };
        let changes = {
            let mut seen = seen.lock();
            seen.trouble = all.map(|mut all| seen.others = all.split_off(1)).err();
            let changes =
                alerts.look(started.elapsed(), &Vitals::of(&vault.metrics(), &seen, &erasures));
            seen.firing = alerts.firing();
            recent.lock().note(&vault.metrics(), &seen, &changes);
            changes
        };
        changes.into_iter().for_each(|change| notifier.tell(change));
        sleep(LOOK_EVERY).await;
    }
}

/// Apart from the watching, since it may take long. That reports a vault which fails.
async fn keep_measuring(vault: Vault, seen: Arc<Mutex<Observation>>) {
    loop {
        let (usage, stores) = (vault.usage(), vault.list_stores("", Paging::first(STORES_SHOWN)));
        match (usage.await, stores.await) {
            (Ok(usage), Ok(stores)) => {
                let mut seen = seen.lock();
                (seen.usage, seen.stores) = (Some(usage), stores.items);
            }
            (Err(error), _) | (_, Err(error)) => {
                tracing::warn!(%error, "the vault was not measured")
            }
        }
        sleep(MEASURE_EVERY).await;
    }
}
