//! Reads keys and listings.

use std::sync::Arc;
use std::time::Duration;

use super::batches::Job;
use super::connection::{Columns, only};
use super::database::Database;
use super::head::Key;
use super::pool::{PATIENCE, Seeing};
use super::rows::{HeadRow, UsageRow, VersionRow, address_of, bigint, value_of};
use crate::backend::{Direction, Fetch, PlainEntry, RecordState, Scan, Span, Step, StoreInfo};
use crate::error::Result;
use crate::host::Time;
use crate::record::Address;
use crate::value::Document;

/// Keys in one statement. Each may bring a large value.
pub(super) const KEYS_AT_ONCE: usize = 64;
pub(super) const FOR_VALUES: Duration = Duration::from_secs(30);

/// A value is sent unless the time of its version is `known`.
const KEYS: &str = "
    select h.head, c.chain
    from unnest($1::bytea[], $2::bigint[]) with ordinality as w (address, known, place)
    left join lateral (select x as head, x.updated from heads x where x.address = w.address limit 1) h
        on true
    cross join delta_chain(w.address, case when h.updated <> w.known then 9223372036854775807 end) c
    order by w.place";

const RECORDS: &str = "select h from heads h
    where address >= $1 and address < $2 and lapses is null order by address limit $3";

const ENTRIES: &str = "select h from heads h
    where address >= $1 and address < $2 and lapses > $4 order by address limit $3";

macro_rules! addresses {
    ($order:literal) => {
        concat!(
            "select address from heads where address >= $1 and address < $2 and lapses > $4
            order by address ",
            $order,
            " limit $3"
        )
    };
}

/// With the last address, if the limit was reached.
const COUNT: &str = concat!(
    "select cardinality(found)::bigint, found[$3::bigint] from (select array(",
    addresses!("asc"),
    ") as found offset 0) as step"
);

const STORES: &str = "
    select (store, 0, sum(keys), sum(deleted_keys), sum(bytes), min(created), max(updated))::store_usage
    from store_usage where store >= $1 and store < $2 group by store order by store limit $3";

/// A key as it was just read.
#[derive(Clone)]
pub(super) struct Fetched {
    pub(super) key: Arc<Key>,
    /// `None` for a tombstone, or if it was not asked for.
    pub(super) value: Result<Option<Document>>,
}

/// The lowest name of a span, the one after its highest, and its limit.
pub(super) fn bounds(span: impl Into<Span>) -> (Vec<u8>, Vec<u8>, i64) {
    let Span { from, until, limit, .. } = span.into();
    // No UTF-8 has the byte 0xff.
    (from.into(), until.map_or(vec![0xff], Vec::from), bigint(limit as u64))
}

impl Database {
    pub(super) async fn answer_reads(self: Arc<Self>, jobs: Vec<Job<(Address, Fetch), Fetched>>) {
        let wanted: Vec<_> = jobs.iter().map(|job| (&job.question.0, job.question.1)).collect();
        match self.fetch(&wanted, Seeing::Durable).await {
            Ok(fetched) => jobs.into_iter().zip(fetched).for_each(|(job, key)| job.answer(key)),
            Err(error) => jobs.into_iter().for_each(|job| job.answer(Err(error.clone()))),
        }
    }

    /// The key as a write that replaces it may see it: if its row is damaged, it holds nothing.
    pub(super) async fn fetch_to_replace(&self, address: &Address) -> Result<Fetched> {
        let (addresses, known) = (vec![address.as_str().as_bytes()], vec![None::<i64>]);
        let rows: Vec<(Option<HeadRow>, Option<Vec<VersionRow>>)> =
            self.pool.read(KEYS, &[&addresses, &known], Seeing::Anything, PATIENCE).await?;
        let row = rows.first().and_then(|(row, _)| row.as_ref());
        let only_the_stamp = |_| Key { stamp: row.map_or(0, |row| row.stamp), ..Key::default() };
        Ok(Fetched { key: Arc::new(Key::of(row).unwrap_or_else(only_the_stamp)), value: Ok(None) })
    }

    /// One outcome for each of `wanted`, so that damage to one key fails no other.
    pub(super) async fn fetch(
        &self,
        wanted: &[(&Address, Fetch)],
        seeing: Seeing,
    ) -> Result<Vec<Result<Fetched>>> {
        let (mut addresses, mut known, mut cached) = (Vec::new(), Vec::new(), Vec::new());
        for (address, fetch) in wanted {
            let needs_value = *fetch == Fetch::WithValue;
            let value = needs_value.then(|| self.cache.value(address)).flatten();
            let time = value.as_ref().map_or(i64::MIN, |(time, _)| time.unix_micros());
            addresses.push(address.as_str().as_bytes());
            known.push(needs_value.then_some(time));
            cached.push(value);
        }
        let patience = if known.iter().any(Option::is_some) { FOR_VALUES } else { PATIENCE };
        let rows: Vec<(Option<HeadRow>, Option<Vec<VersionRow>>)> =
            self.pool.read(KEYS, &[&addresses, &known], seeing, patience).await?;

        let keys = wanted.iter().zip(rows).zip(cached).map(
            |(((address, fetch), (row, chain)), cached)| {
                let key = Arc::new(Key::of(row.as_ref())?);
                let value = match (key.latest().filter(|_| *fetch == Fetch::WithValue), cached) {
                    (None, _) => Ok(None),
                    (Some(latest), Some((time, value))) if time == latest.info.time => {
                        Ok(Some(value))
                    }
                    (Some(latest), _) => value_of(chain.unwrap_or_default(), latest.info.number),
                };
                self.cache.note(address, key.clone(), value.clone().ok().flatten());
                Ok(Fetched { key, value })
            },
        );
        Ok(keys.collect())
    }

    pub(super) async fn records(&self, scan: &Scan) -> Result<Vec<(Address, RecordState)>> {
        let (from, end, limit) = bounds(scan);
        let rows =
            self.pool.read(RECORDS, &[&from, &end, &limit], Seeing::Durable, PATIENCE).await?;
        picked(rows, |key| key.record().map(|_| key.state(None)))
    }

    pub(super) async fn entries(&self, scan: &Scan) -> Result<Vec<(Address, PlainEntry)>> {
        let ((from, end, limit), now) = (bounds(scan), self.now());
        let micros = now.unix_micros();
        let rows = self
            .pool
            .read(ENTRIES, &[&from, &end, &limit, &micros], Seeing::Durable, PATIENCE)
            .await?;
        picked(rows, |key| key.entry(now))
    }

    pub(super) async fn list_entries(&self, span: &Span) -> Result<Step<Vec<Address>>> {
        let sql = match span.direction {
            Direction::Forwards => addresses!("asc"),
            Direction::Backwards => addresses!("desc"),
        };
        let rows: Vec<(Vec<u8>,)> = self.read_span(sql, span).await?;
        let found: Vec<_> = rows.iter().map(|(address,)| address_of(address)).collect();
        let last = found.last().filter(|_| found.len() == span.limit);
        Ok(Step { stopped_at: last.map(|last| last.as_str().to_owned()), found })
    }

    pub(super) async fn count_entries(&self, span: &Span) -> Result<Step<u64>> {
        let (count, last): (i64, Option<Vec<u8>>) = only(self.read_span(COUNT, span).await?)?;
        let stopped_at = last.map(|last| address_of(&last).as_str().to_owned());
        Ok(Step { found: count.unsigned_abs(), stopped_at })
    }

    pub(super) async fn disk_bytes(&self) -> Result<u64> {
        let sql = "select sum(pg_total_relation_size(name::regclass))::bigint
            from unnest(array['heads', 'versions', 'lanes', 'store_usage']) name";
        let (bytes,): (i64,) = only(self.pool.read(sql, &[], Seeing::Anything, PATIENCE).await?)?;
        Ok(bytes.unsigned_abs())
    }

    async fn read_span<T: Columns>(&self, sql: &'static str, span: &Span) -> Result<Vec<T>> {
        let ((from, end, limit), now) = (bounds(span.clone()), self.now().unix_micros());
        self.pool.read(sql, &[&from, &end, &limit, &now], Seeing::Durable, PATIENCE).await
    }

    pub(super) async fn stores(&self, scan: &Scan) -> Result<Vec<StoreInfo>> {
        let (from, end, limit) = bounds(scan);
        let rows =
            self.pool.read(STORES, &[&from, &end, &limit], Seeing::Durable, PATIENCE).await?;
        let describe = |(usage,): (UsageRow,)| StoreInfo {
            name: String::from_utf8_lossy(&usage.store).into(),
            keys: usage.keys.unsigned_abs(),
            deleted_keys: usage.deleted_keys.unsigned_abs(),
            bytes: usage.bytes.unsigned_abs(),
            created: Time::from_unix_micros(usage.created),
            updated: Time::from_unix_micros(usage.updated),
        };
        Ok(rows.into_iter().map(describe).collect())
    }
}

fn picked<T>(rows: Vec<(HeadRow,)>, pick: impl Fn(&Key) -> Option<T>) -> Result<Vec<(Address, T)>> {
    let pick = |(row,): &(HeadRow,)| {
        Ok(pick(&Key::of(Some(row))?).map(|found| (address_of(&row.address), found)))
    };
    rows.iter().map(pick).filter_map(Result::transpose).collect()
}
