//! A lease that is being renewed never looks lapsed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use pollster::block_on;

use super::super::batches::AT_ONCE;
use super::{Postgres, Schema};
use crate::backend::conformance::driver::{Driver, set};
use crate::backend::{IfMissing, Lifetime, Mutation, Write};
use crate::host::{Clock, Host};
use crate::record::{Address, Reserved};

const LEASE: Duration = Duration::from_secs(30);

fn lease() -> Address {
    Reserved::Leases.address("lease")
}

fn renew(holder: &Driver) {
    let put = Mutation::PutEntry { value: "holder".into(), lifetime: Lifetime::Lease(LEASE) };
    holder.commit([Write::entry(lease(), None, put)]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn not_to_a_reader_that_is_paused_before_it_sees_the_reply() {
    let schema = Schema::new();
    let (holder, reader, address) = (schema.server(), schema.server(), lease());
    renew(&holder);
    let mut read = reader.backend.read_entry(&address);
    let early = (&mut read).now_or_never();
    for _ in 0..4 {
        renew(&holder);
        schema.clock.advance(LEASE / 3);
    }
    renew(&holder);
    schema.clock.advance(LEASE - LEASE / 10);
    assert!(early.unwrap_or_else(|| block_on(read)).unwrap().is_some());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn not_after_the_databases_clock_has_stepped_forward() {
    let schema = Schema::new();
    let [holder, reader] = [(); 2].map(|()| {
        let backend =
            Postgres::open(&schema.url, IfMissing::Fail, 1 << 20, &Host::new(Clock::system()));
        Driver::new(Arc::new(backend.unwrap()), schema.clock.clone())
    });
    renew(&holder);
    schema.run(
        "create or replace function await_standby() returns bigint language sql as
        $$ select (extract(epoch from clock_timestamp() + '1 hour') * 1000000)::bigint $$",
    );
    renew(&holder);
    reader.state("a");
    assert!(block_on(reader.backend.read_entry(&lease())).unwrap().is_some());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn not_while_saves_are_held_up() {
    let schema = Schema::new();
    let holder = schema.server();
    let connector = schema.admin.database.pool.connector.clone();
    let operator = block_on(schema.admin.io.run(async move { connector.connect().await })).unwrap();
    holder.commit([set("held", 1)]);
    block_on(operator.script("begin; select from heads for update")).unwrap();
    let saves: Vec<_> =
        (1..=2 * AT_ONCE as u32).map(|lane| holder.prepare(lane, [set("held", 1)])).collect();
    let mut saving: Vec<_> = saves.iter().map(|save| holder.backend.commit(save)).collect();
    for save in &mut saving {
        assert!(save.now_or_never().is_none());
        // By the end of a round trip, a worker has taken it.
        holder.state("other");
    }

    renew(&holder);
    block_on(operator.script("commit")).unwrap();
    assert!(saving.into_iter().all(|save| block_on(save).is_ok()));
}
