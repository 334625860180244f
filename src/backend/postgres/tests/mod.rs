//! These need a server, so they are ignored unless asked for: see `.ci/with-postgres`.

#[path = "../../../../tests/common/postgres.rs"]
mod cluster;
mod damage;
mod leases;
mod purge;
mod servers;

use std::sync::Arc;

use pollster::block_on;

use self::cluster::fresh_url;
use super::{Postgres, Url};
use crate::backend::IfMissing;
use crate::backend::conformance::conformance_suite;
use crate::backend::conformance::driver::Driver;
use crate::error::Result;
use crate::host::{Clock, Host, ManualClock};

/// A schema of its own, which is dropped with this.
struct Schema {
    url: Arc<Url>,
    clock: ManualClock,
    admin: Postgres,
}

impl Schema {
    fn new() -> Self {
        let (url, clock) = (Arc::new(Url::parse(&fresh_url()).unwrap()), ManualClock::new());
        Self { admin: Self::open_at(&url, &clock).unwrap(), url, clock }
    }

    fn open_at(url: &Arc<Url>, clock: &ManualClock) -> Result<Postgres> {
        Postgres::open(url, IfMissing::Create, 1 << 20, &Host::new(Clock::Manual(clock.clone())))
    }

    /// Another game server.
    fn server(&self) -> Driver {
        Driver::new(Arc::new(Self::open_at(&self.url, &self.clock).unwrap()), self.clock.clone())
    }

    /// Runs `sql` as an operator might.
    fn run(&self, sql: &str) {
        let (database, sql) = (self.admin.database.clone(), sql.to_owned());
        let run = async move { database.pool.connector.connect().await?.script(&sql).await };
        block_on(self.admin.io.run(run)).unwrap();
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        self.run(&format!("drop schema {} cascade", self.url.schema));
    }
}

fn open() -> (Schema, Driver) {
    let schema = Schema::new();
    let server = schema.server();
    (schema, server)
}

conformance_suite!(
    #[ignore = "needs PostgreSQL"]
    open
);
