//! A connection of its own for long work, each step of which has a time limit.

use std::sync::Arc;
use std::time::Duration;

use super::super::connection::{Columns, Connection, Parameters};
use super::super::connector::Connector;
use crate::error::Result;

/// Enough for the largest value on a slow network.
const EACH_STEP: Duration = Duration::from_secs(120);

pub(super) struct Session {
    pub(super) connection: Connection,
    connector: Arc<Connector>,
}

impl Session {
    pub(super) async fn open(connector: Arc<Connector>) -> Result<Self> {
        Ok(Self { connection: connector.connect().await?, connector })
    }

    pub(super) async fn step<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.connector.within(EACH_STEP, &self.connection, work).await
    }

    pub(super) async fn query<T: Columns>(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<T>> {
        self.step(self.connection.query(sql, parameters)).await
    }

    pub(super) async fn script(&self, sql: &str) -> Result<()> {
        self.step(self.connection.script(sql)).await
    }
}
