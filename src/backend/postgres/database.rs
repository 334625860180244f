//! What the backend's tasks share, and opening it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::cache::Cache;
use super::clock::ServerClock;
use super::connection::Connection;
use super::connector::Connector;
use super::pool::{PATIENCE, Pool};
use super::{Url, batches, schema};
use crate::backend::IfMissing;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};

/// Connections for listings and old versions. Those for batches and for retention come on top, so
/// that saves never wait for one.
const FOR_LISTINGS: usize = 2;

pub(super) struct Database {
    pub(super) pool: Pool,
    pub(super) cache: Cache,
    pub(super) host: Host,
    pub(super) listings: Semaphore,
    /// Held while this process runs retention.
    pub(super) tending: tokio::sync::Mutex<()>,
    /// The uptime at which this process last told the vault the time.
    pub(super) noted_time: Mutex<Duration>,
    listener: tokio::sync::Mutex<Option<Connection>>,
}

impl Database {
    pub(super) async fn open(
        url: Arc<Url>,
        if_missing: IfMissing,
        cache_bytes: u64,
        host: Host,
    ) -> Result<Self> {
        let clock = ServerClock::new(host.clock.clone());
        let pool = Pool::new(Connector::new(url)?, clock, 2 * batches::AT_ONCE + FOR_LISTINGS + 1)?;
        let connection = pool.connector.connect().await?;
        let open = async {
            let id = schema::open(&connection, if_missing, &host).await?;
            // It fails if no write could be durable.
            connection.script("select lock_keys('{}')").await?;
            pool.await_standby(&connection).await.map(|()| id)
        };
        let id =
            pool.within(PATIENCE, &connection, open).await.map_err(|error| match error.kind() {
                ErrorKind::OutcomeUnknown => Error::new(ErrorKind::Unavailable, error),
                _ => error,
            })?;
        let _ = pool.connector.vault.set(id);
        Ok(Self {
            pool,
            cache: Cache::new(cache_bytes),
            listings: Semaphore::new(FOR_LISTINGS),
            tending: tokio::sync::Mutex::default(),
            noted_time: Mutex::new(host.clock.uptime()),
            listener: tokio::sync::Mutex::default(),
            host,
        })
    }

    pub(super) fn now(&self) -> Time {
        self.pool.clock.now()
    }

    /// From its return on, releases of locks reach the watchers, until its connection is lost.
    pub(super) async fn listen(&self) -> Result<()> {
        let mut listener = self.listener.lock().await;
        if listener.as_ref().is_none_or(Connection::is_closed) {
            let connection = self.pool.connector.connect().await?;
            let listen = format!("listen \"{}\"", connection.schema);
            self.pool.within(PATIENCE, &connection, connection.script(&listen)).await?;
            *listener = Some(connection);
        }
        Ok(())
    }
}
