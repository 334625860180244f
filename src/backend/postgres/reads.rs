//! Reads keys as they are now, many in one statement.

use std::sync::Arc;
use std::time::Duration;

use super::batches::{Job, answer_each};
use super::database::Database;
use super::head::Key;
use super::pool::{PATIENCE, Seeing};
use super::rows::{HeadRow, VersionRow, value_of};
use crate::backend::Fetch;
use crate::error::Result;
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

/// A key as it was just read.
#[derive(Clone)]
pub(super) struct Fetched {
    pub(super) key: Arc<Key>,
    /// `None` for a tombstone, or if it was not asked for.
    pub(super) value: Result<Option<Document>>,
}

impl Database {
    pub(super) async fn answer_reads(self: Arc<Self>, jobs: Vec<Job<(Address, Fetch), Fetched>>) {
        let wanted: Vec<_> = jobs.iter().map(|job| (&job.question.0, job.question.1)).collect();
        let fetched = self.fetch(&wanted, Seeing::Durable).await;
        answer_each(jobs, fetched, |_, key| key);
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
}
