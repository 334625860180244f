//! Runs statements on pooled connections, each within a time limit.

use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, RecycleError, RecycleResult};
use futures_util::future::try_join;

use super::clock::ServerClock;
use super::connection::{Columns, Connection, Parameters};
use super::connector::Connector;
use super::failure::passing;
use crate::backend::closed;
use crate::error::{Error, ErrorKind, Result};

/// A third of the default lease, so that a renewal has time for another host.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const AWAIT_STANDBY: &str = "select await_standby()";

pub(super) struct Pool {
    connections: managed::Pool<Manager>,
    pub(super) connector: Arc<Connector>,
    pub(super) clock: ServerClock,
}

/// What a read may see.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seeing {
    /// Only what would survive a failover. With a synchronous standby, that costs a commit.
    Durable,
    /// For a caller whose write then checks what it saw.
    Anything,
}

struct Manager(Arc<Connector>);

struct Pooled {
    connection: Connection,
    /// Whether its last use came to a good end.
    is_fit: bool,
}

impl managed::Manager for Manager {
    type Type = Pooled;
    type Error = Error;

    async fn create(&self) -> Result<Pooled> {
        Ok(Pooled { connection: self.0.connect().await?, is_fit: true })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Error> {
        let is_usable = pooled.is_fit && !pooled.connection.is_closed();
        is_usable.then_some(()).ok_or(RecycleError::Backend(closed()))
    }
}

impl Pool {
    pub(super) fn new(connector: Connector, clock: ServerClock, size: usize) -> Result<Self> {
        let connector = Arc::new(connector);
        let connections = managed::Pool::builder(Manager(connector.clone())).max_size(size);
        Ok(Self { connections: connections.build().map_err(Error::invalid)?, connector, clock })
    }

    pub(super) async fn read<T: Columns>(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
        seeing: Seeing,
        patience: Duration,
    ) -> Result<Vec<T>> {
        let mut pooled = self.take().await?;
        let connection = &pooled.connection;
        let read = async {
            if seeing == Seeing::Anything {
                return connection.query(sql, parameters).await;
            }
            connection.prepare(sql).await?;
            // In this order and on one connection, so that the wait covers what was read.
            let (read, wait) = (connection.query(sql, parameters), self.await_standby(connection));
            Ok(try_join(read, wait).await?.0)
        };
        let outcome = self.connector.within(patience, connection, read).await;
        self.put_back(&mut pooled, outcome).map_err(passing)
    }

    /// An `OutcomeUnknown` error means that it may have committed.
    pub(super) async fn write<T: Columns>(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
        patience: Duration,
    ) -> Result<Vec<T>> {
        let mut pooled = self.take().await?;
        let connection = &pooled.connection;
        let outcome =
            self.connector.within(patience, connection, connection.query(sql, parameters)).await;
        self.put_back(&mut pooled, outcome).map_err(|error| match error.kind() {
            ErrorKind::OutcomeUnknown => error,
            _ => passing(error),
        })
    }

    /// Returns once all that `connection` has seen is durable. It also sets the clock.
    pub(super) async fn await_standby(&self, connection: &Connection) -> Result<()> {
        let asked = self.clock.uptime();
        let (micros,) = connection.query_one(AWAIT_STANDBY, &[]).await?;
        self.clock.correct(asked, micros);
        Ok(())
    }

    async fn take(&self) -> Result<Object<Manager>> {
        let mut pooled = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => passing(error),
            _ => closed(),
        })?;
        pooled.is_fit = false;
        Ok(pooled)
    }

    fn put_back<T>(&self, pooled: &mut Pooled, outcome: Result<T>) -> Result<T> {
        pooled.is_fit = outcome.is_ok();
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutcomeUnknown) {
            // If the host is gone, each idle connection would cost as long again.
            self.connections.retain(|_, _| false);
        }
        outcome
    }
}
