//! The API keys in memory, so that neither a right key nor a flood of wrong ones costs a read each.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use parking_lot::Mutex;
use playervault::Vault;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::{Allowance, Caller};
use crate::api_keys::{ApiKey, ApiKeys, KeyHash};
use crate::server::http::Refusal;

/// So long a revoked key may still work.
const READ_EVERY: Duration = Duration::from_secs(1);
const BETWEEN_READS: Duration = Duration::from_millis(50);
const WAIT_FOR_A_READ: Duration = Duration::from_secs(3);

pub struct Keyring {
    known: watch::Receiver<Known>,
    read_again: Arc<Notify>,
}

#[derive(Default)]
struct Known {
    callers: HashMap<KeyHash, Arc<Caller>>,
    /// When the last read that worked began.
    as_of: Option<Instant>,
}

impl Keyring {
    pub fn start(vault: &Vault, rate_limit: NonZeroU32) -> playervault::Result<Self> {
        let ((tell, known), read_again) = (watch::channel(Known::default()), Arc::default());
        tokio::spawn(follow(ApiKeys::of(vault)?, rate_limit, tell, Arc::clone(&read_again)));
        Ok(Self { known, read_again })
    }

    pub async fn find(&self, secret: &[u8]) -> Result<Arc<Caller>, Refusal> {
        let hash = KeyHash::of(secret);
        let look = || self.known.borrow().callers.get(&hash).cloned();
        if let Some(caller) = look() {
            return Ok(caller);
        }
        // It may have been made a moment ago.
        let (asked, mut known) = (Some(Instant::now()), self.known.clone());
        self.read_again.notify_one();
        let read = known.wait_for(|known| known.as_of >= asked);
        if !timeout(WAIT_FOR_A_READ, read).await.is_ok_and(|read| read.is_ok()) {
            let message = "the API key is not known, and the vault cannot be asked now";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        look().ok_or_else(|| {
            Refusal::new(StatusCode::UNAUTHORIZED, "the API key is wrong, or has been revoked")
        })
    }
}

/// While the vault fails, the keys stay as they were, so that its metrics can still be scraped.
async fn follow(keys: ApiKeys, rate: NonZeroU32, tell: watch::Sender<Known>, again: Arc<Notify>) {
    let mut is_failing = false;
    loop {
        let began = Instant::now();
        let read = keys.all().await;
        let was_failing = std::mem::replace(&mut is_failing, read.is_err());
        match read {
            Ok(all) => tell.send_modify(|known| known.update(all.unwrap_or_default(), rate, began)),
            Err(_) if was_failing => {}
            Err(error) => tracing::warn!(%error, "the API keys cannot be read"),
        }
        sleep(BETWEEN_READS).await;
        let _ = timeout(READ_EVERY - BETWEEN_READS, again.notified()).await;
    }
}

impl Known {
    fn update(&mut self, keys: Vec<ApiKey>, rate_limit: NonZeroU32, as_of: Instant) {
        if keys.is_empty() && self.as_of.is_none() {
            tracing::info!("there is no API key yet; `playervault api-key create` makes one");
        }
        let with_caller = |ApiKey { name, role, hash, .. }| {
            let allowance = Mutex::new(Allowance::new(rate_limit, as_of));
            let new = || Arc::new(Caller { name, role, allowance });
            let caller = self.callers.remove(&hash).unwrap_or_else(new);
            (hash, caller)
        };
        *self = Self { callers: keys.into_iter().map(with_caller).collect(), as_of: Some(as_of) };
    }
}
