//! What the backend's tasks share, and opening it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::barriers::SeenBarriers;
use super::cache::Cache;
use super::clock::ServerClock;
use super::connection::Connection;
use super::connector::Connector;
use super::pool::{PATIENCE, Pool};
use super::{Url, batches, schema};
use crate::backend::IfMissing;
use crate::backend::watchers::Watchers;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};

/// Connections for listings and old versions. Those for batches, the lease and retention come on top, so
/// that saves never wait for one.
pub(super) const FOR_LISTINGS: usize = 2;

pub(super) struct Database {
    pub(super) pool: Pool,
    pub(super) cache: Cache,
    pub(super) barriers: Mutex<Option<Arc<SeenBarriers>>>,
    pub(super) host: Host,
    pub(super) listings: Semaphore,
    /// Held while this process runs retention.
    pub(super) tending: tokio::sync::Mutex<()>,
    /// The uptime at which this process last told the vault the time.
    pub(super) noted_time: Mutex<Duration>,
    pub(super) watchers: Arc<Watchers>,
    listener: tokio::sync::Mutex<Listener>,
}

#[derive(Default)]
struct Listener {
    connection: Option<Connection>,
    /// An uptime, so that many waiters do not storm a server that has no connection to spare.
    next_attempt: Duration,
}

impl Database {
    pub(super) async fn open(
        url: Arc<Url>,
        if_missing: IfMissing,
        cache_bytes: u64,
        host: Host,
    ) -> Result<Self> {
        let clock = ServerClock::new(host.clock.clone());
        let pool = Pool::new(Connector::new(url)?, clock, 2 * batches::AT_ONCE + FOR_LISTINGS + 2)?;
        let connection = pool.connector.connect().await?;
        let open = async {
            let id = schema::open(&connection, if_missing, &host).await?;
            schema::check_is_durable(&connection).await?;
            pool.await_standby(&connection).await.map(|()| id)
        };
        let id =
            pool.connector.within(PATIENCE, &connection, open).await.map_err(
                |error| match error.kind() {
                    ErrorKind::OutcomeUnknown => Error::new(ErrorKind::Unavailable, error),
                    _ => error,
                },
            )?;
        let _ = pool.connector.vault.set(id);
        Ok(Self {
            pool,
            cache: Cache::new(cache_bytes),
            barriers: Mutex::default(),
            listings: Semaphore::new(FOR_LISTINGS),
            tending: tokio::sync::Mutex::default(),
            noted_time: Mutex::new(host.clock.uptime()),
            watchers: Arc::default(),
            listener: tokio::sync::Mutex::default(),
            host,
        })
    }

    pub(super) fn now(&self) -> Time {
        self.pool.clock.now()
    }

    /// From its return on, releases of locks reach the watchers, until its connection is lost.
    pub(super) async fn listen(&self) -> Result<()> {
        let (mut listener, connector) = (self.listener.lock().await, &self.pool.connector);
        if listener.connection.as_ref().is_some_and(|connection| !connection.is_closed()) {
            return Ok(());
        }
        if self.host.clock.uptime() < listener.next_attempt {
            return Err(Error::new(ErrorKind::Unavailable, "there are no notifications just now"));
        }
        listener.next_attempt = self.host.clock.after(PATIENCE);
        let connection = connector.connect().await?;
        connector.within(PATIENCE, &connection, connection.listen(self.watchers.clone())).await?;
        *listener = Listener { connection: Some(connection), next_attempt: Duration::ZERO };
        Ok(())
    }
}
