//! A vault's sign of life. One renewal keeps all its locks, however many they are.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::backend::{Lifetime, Mutation, Write};
use crate::error::Result;
use crate::record::LeaseId;
use crate::store::requests::{Backoff, Class, Client, Storage};

pub(crate) struct Lease {
    pub(crate) id: LeaseId,
    pub(crate) holder: String,
    pub(crate) expiry: Duration,
    /// The uptime at which the last successful renewal was sent. `None` until the first lock,
    /// so that a vault that only reads writes nothing.
    renewed: Mutex<Option<Duration>>,
    /// Held during each write of the lease.
    writing: tokio::sync::Mutex<()>,
}

/// When to warn about something that lapses `expiry` after the uptime `since`.
pub(super) fn warning_time(since: Duration, expiry: Duration) -> Duration {
    since.saturating_add(expiry - expiry / 5)
}

impl Lease {
    pub(crate) fn new(id: Uuid, holder: String, expiry: Duration) -> Self {
        Self {
            id: LeaseId(id),
            holder,
            expiry,
            renewed: Mutex::new(None),
            writing: tokio::sync::Mutex::new(()),
        }
    }

    /// For how long to wait for a holder, which may have died.
    pub(super) fn time_to_outlast(&self) -> Duration {
        self.expiry.saturating_add(Duration::from_secs(10))
    }

    /// The uptime at which the lease is close to lapsing, unless it is renewed before.
    pub(super) fn warning_time(&self) -> Duration {
        self.renewed.lock().map_or(Duration::MAX, |renewed| warning_time(renewed, self.expiry))
    }

    /// Takes out the lease if this is the vault's first lock.
    pub(super) async fn ensure(storage: &Storage) -> Result<()> {
        let client = &storage.client;
        let is_taken = || client.lease.renewed.lock().is_some();
        let mut backoff = Backoff::new(client.retry);
        while !is_taken() {
            let writing = client.lease.writing.lock().await;
            if is_taken() {
                break;
            }
            let renewal = renew(client).await;
            drop(writing);
            match renewal {
                Ok(sent) => {
                    client.executor.spawn_background(keep_renewing(client.clone(), sent));
                    client.executor.spawn_background(super::mailbox::keep_reading(client.clone()));
                }
                Err(error) => storage.pause_after(error, &mut backoff).await?,
            }
        }
        Ok(())
    }

    /// Frees whatever locks are left. If every attempt fails, they lapse with the lease.
    pub(crate) async fn give_up(client: &Arc<Client>) {
        let writing = client.lease.writing.lock().await;
        if client.lease.renewed.lock().is_some()
            && write(client, Class::Normal, Mutation::DeleteEntry).await.is_ok()
        {
            // No renewal may bring it back.
            std::mem::forget(writing);
        }
    }
}

async fn write(client: &Arc<Client>, class: Class, mutation: Mutation) -> Result<()> {
    let write = Write::entry(client.lease.id.address(), None, mutation);
    Storage::new(client.clone(), class).commit(vec![write]).await.map(drop)
}

/// Returns the uptime at which the renewal was sent.
async fn renew(client: &Arc<Client>) -> Result<Duration> {
    let Lease { holder, expiry, renewed, .. } = &client.lease;
    let sent = client.host.clock.uptime();
    write(
        client,
        Class::Upkeep,
        Mutation::PutEntry {
            value: Bytes::from(holder.clone()),
            lifetime: Lifetime::Lease(*expiry),
        },
    )
    .await?;
    *renewed.lock() = Some(sent);
    Ok(sent)
}

async fn keep_renewing(client: Arc<Client>, first_sent: Duration) {
    let (clock, expiry) = (&client.host.clock, client.lease.expiry);
    let mut due = first_sent.saturating_add(expiry / 3);
    loop {
        clock.sleep_until(due).await;
        let _writing = client.lease.writing.lock().await;
        let retry_at = clock.after(expiry / 30);
        due = match renew(&client).await {
            Ok(sent) => sent.saturating_add(expiry / 3),
            Err(error) => {
                tracing::warn!(%error, "the lease was not renewed; if it lapses, others may take this server's locks");
                retry_at
            }
        };
    }
}
