//! Lists and counts keys and stores, and measures the tables.

use super::connection::{Columns, only};
use super::database::Database;
use super::head::Key;
use super::pool::{PATIENCE, Seeing};
use super::rows::{HeadRow, UsageRow, address_of, bigint};
use crate::backend::{Direction, PlainEntry, RecordState, Scan, Span, Step, StoreInfo};
use crate::error::Result;
use crate::host::Time;
use crate::record::Address;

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

/// The lowest name of a span, the one after its highest, and its limit.
pub(super) fn bounds(span: impl Into<Span>) -> (Vec<u8>, Vec<u8>, i64) {
    let Span { from, until, limit, .. } = span.into();
    // No UTF-8 has the byte 0xff.
    (from.into(), until.map_or(vec![0xff], Vec::from), bigint(limit as u64))
}

impl Database {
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
