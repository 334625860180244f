//! What a vault has done and how it is doing. The manual is `docs/monitoring.md`.

mod meters;
mod reading;
mod reports;

pub(crate) use meters::{Meters, Stopwatch};
pub use reading::{Metrics, Operation, RequestMetrics, Usage};
pub(super) use reports::Reporter;

use super::Vault;
use super::requests::{Class, Keys, Pending};
use crate::backend::{STEP, Scan};

impl Vault {
    /// The figures of this open vault, as of now. It does not touch storage.
    pub fn metrics(&self) -> Metrics {
        self.running().metrics()
    }

    /// The figures of every process that has the same storage open, with this one's first.
    ///
    /// The others report through the storage, every 5 seconds, and only for a minute after each such call.
    /// So the first call has none of theirs. The last report of one that has died stays for 5 minutes.
    ///
    /// # Errors
    /// It is not retried, and writes now and then. So it fails on a full disk too.
    pub fn metrics_of_all(&self) -> Pending<Vec<Metrics>> {
        let own = self.metrics();
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            let others = reports::collect(&turn.client).await?;
            Ok([own].into_iter().chain(others).collect())
        })
    }

    /// How much is stored. Its cost grows with the number of stores, and not with that of keys.
    pub fn usage(&self) -> Pending<Usage> {
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            let disk_bytes = turn.query(|backend| backend.disk_bytes()).await?;
            let mut usage = Usage { disk_bytes, ..Usage::default() };
            let mut scan = Scan { prefix: String::new(), after: None, limit: STEP };
            loop {
                let stores = turn.query(|backend| backend.scan_stores(&scan)).await?;
                usage.stores += stores.len() as u64;
                usage.keys += stores.iter().map(|store| store.keys).sum::<u64>();
                usage.value_bytes += stores.iter().map(|store| store.bytes).sum::<u64>();
                let Some(last) = stores.get(STEP - 1) else { return Ok(usage) };
                scan.after = Some(last.name.clone());
                tokio::task::yield_now().await;
            }
        })
    }
}
