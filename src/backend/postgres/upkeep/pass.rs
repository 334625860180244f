//! Runs retention over many keys, and forgets old commits, leases and expired entries.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use super::super::connection::only;
use super::super::database::Database;
use super::super::listings::bounds;
use super::super::pool::Seeing;
use super::super::rows::address_of;
use super::thin::{Policy, Thinning};
use crate::backend::{Compacted, Fetch, RESEND_WINDOW, Scan};
use crate::error::{ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Ageing, Reserved, Retention};

/// For a statement that may read a whole table.
pub(super) const FOR_A_TABLE: Duration = Duration::from_secs(30 * 60);
/// How often one key is begun again after it was overtaken.
const RESTARTS: usize = 16;

/// Each with the last full copy from before the time, if it has one.
const KEYS_WITH_HISTORY: &str = "
    select address, (select number from versions v
        where v.address = h.address and time < $2 and not is_delta order by time desc limit 1)
    from heads h where address > $1 and updated >= $2
    and (select time from versions v where v.address = h.address order by time limit 1) < updated
    order by address limit 256";
/// Records sort after the reserved stores, whose names start with the byte 1.
const AFTER_ENTRIES: [u8; 2] = [1, 0xff];

/// Rows that a commit holds are left for the next time, so that this waits for nobody.
const FORGET: &str = "
    with leases as (
        delete from heads where address = any (array(
            select address from heads where address >= $2 and address < $3 and lapses < $1
            for update skip locked))
    ), gone as (
        delete from lanes where ctid = any (array(
            select ctid from lanes where time < $1 for update skip locked))
        returning time
    )
    update vault set forgotten_through = greatest(forgotten_through, (select max(time) from gone))";

/// Some at a time, since a commit to one of the keys waits for the statement.
const DROP_EXPIRED: &str = "
    delete from heads where address = any (array(
        select address from heads where address >= $1 and address < $2 and lapses <= $4
        order by address limit $3 for update skip locked))
    returning address";
const EXPIRED_AT_ONCE: usize = 1024;

const STORED_BYTES: &str =
    "select coalesce(sum(octet_length(info) + octet_length(body)), 0)::bigint from versions";

/// One walk over what has been written since some time.
pub(super) struct Pass<'a> {
    database: &'a Database,
    changed_since: Time,
    ageing: Ageing,
    policies: HashMap<String, Policy>,
    /// The last key that is done.
    after: Vec<u8>,
    done: Compacted,
}

impl Database {
    /// Goes over every key, whoever else is at it.
    pub(in super::super) async fn compact(&self) -> Result<Compacted> {
        let _alone = self.tending.lock().await;
        let bytes_before = self.stored_bytes().await?;
        let mut pass = Pass::begin(self, Time::from_unix_micros(i64::MIN)).await?;
        while pass.step().await? {}
        Ok(Compacted { bytes_before, bytes_after: self.stored_bytes().await?, ..pass.done })
    }

    async fn stored_bytes(&self) -> Result<u64> {
        let (bytes,): (i64,) =
            only(self.pool.read(STORED_BYTES, &[], Seeing::Anything, FOR_A_TABLE).await?)?;
        Ok(bytes.unsigned_abs())
    }

    /// Deletes the temporary entries that have expired, and returns how many.
    async fn drop_expired(&self, now: Time) -> Result<u64> {
        let (mut from, end, limit) = bounds(&Scan::of(Reserved::Temporary, EXPIRED_AT_ONCE));
        let (now, mut dropped) = (now.unix_micros(), 0);
        loop {
            let gone: Vec<(Vec<u8>,)> =
                self.pool.write(DROP_EXPIRED, &[&from, &end, &limit, &now], FOR_A_TABLE).await?;
            dropped += gone.len() as u64;
            let is_all = gone.len() < EXPIRED_AT_ONCE;
            match gone.into_iter().max() {
                Some((last,)) if !is_all => from = last,
                _ => return Ok(dropped),
            }
        }
    }

    async fn policy(&self, store: &str) -> Result<Policy> {
        let wanted = [(&Retention::address(store), Fetch::InfoOnly)];
        let key = only(self.fetch(&wanted, Seeing::Anything).await?)??.key;
        let entry = key.entry(self.now());
        Ok(Policy {
            retention: Retention::decode(entry.as_ref().map(|entry| &entry.value[..]))?,
            stamp: key.stamp,
        })
    }
}

impl<'a> Pass<'a> {
    pub(super) async fn begin(database: &'a Database, changed_since: Time) -> Result<Self> {
        let ageing = database.note_time().await?;
        let (from, end, _) = bounds(&Scan::of(Reserved::Leases, 0));
        let before = (ageing.now() - RESEND_WINDOW).unix_micros();
        database.pool.write::<()>(FORGET, &[&before, &from, &end], FOR_A_TABLE).await?;
        let versions_dropped = database.drop_expired(ageing.now()).await?;
        let done = Compacted { versions_dropped, ..Compacted::default() };
        let (policies, after) = (HashMap::new(), AFTER_ENTRIES.into());
        Ok(Self { database, changed_since, ageing, policies, after, done })
    }

    /// Does some keys, and returns whether there were any left.
    pub(super) async fn step(&mut self) -> Result<bool> {
        let (pool, since) = (&self.database.pool, self.changed_since.unix_micros());
        let keys: Vec<(Vec<u8>, Option<i64>)> = pool
            .read(KEYS_WITH_HISTORY, &[&self.after, &since], Seeing::Anything, FOR_A_TABLE)
            .await?;
        let has_any = !keys.is_empty();
        for (key, from) in keys {
            let address = address_of(&key);
            match self.thin(&address, from.map(i64::unsigned_abs)).await {
                // The key stays as it is, and the others need not suffer.
                Err(error) if error.kind() == ErrorKind::Corrupt => {
                    tracing::error!(%error, %address, "retention met damaged data; `verify` lists all of it");
                    self.done.met_losses = true;
                }
                outcome => outcome.map_err(|error| error.about(&address))?,
            }
            self.after = key;
        }
        Ok(has_any)
    }

    async fn thin(&mut self, address: &Address, from: Option<u64>) -> Result<()> {
        let Self { database, ageing, policies, done, .. } = self;
        let mut restarts = 0;
        loop {
            let policy = match policies.entry(address.store().into()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(database.policy(address.store()).await?),
            };
            if policy.retention == Retention::everything() {
                return Ok(());
            }
            match (Thinning { database, address, policy, ageing, done }).run(from).await {
                Err(error) if error.kind() == ErrorKind::Busy && restarts < RESTARTS => {
                    restarts += 1
                }
                outcome => return outcome,
            }
            policies.remove(address.store());
        }
    }
}
