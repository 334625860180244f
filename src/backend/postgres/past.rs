//! Reads earlier versions and their lists, for many keys in one statement.

use std::sync::Arc;

use super::batches::{Job, answer_each};
use super::database::Database;
use super::head::Key;
use super::pool::{PATIENCE, Seeing};
use super::reads::FOR_VALUES;
use super::rows::{Described, HeadRow, VersionRow, bigint, unseal, value_of};
use crate::backend::{HistoryRange, Order, Version, corrupt};
use crate::error::Result;
use crate::record::{Address, At, VersionInfo};

const VERSIONS: &str = "
    select (select h from heads h where address = w.address), c.chain
    from unnest($1::bytea[], $2::bigint[], $3::bigint[]) with ordinality as w (address, last, until, place)
    cross join delta_chain(w.address, least(w.last, coalesce((
        select number from versions where address = w.address and time <= w.until
        order by time desc limit 1), 0))) c
    order by w.place";

/// The times become numbers first, so that no version outside the range is read. Of the two orders, the one
/// that is not wanted has a limit of 0.
const HISTORIES: &str = "
    select (select h from heads h where address = w.address),
        array(select info from versions where address = w.address and number between n.first and n.last
            order by number asc limit greatest(w.count, 0))
        || array(select info from versions where address = w.address and number between n.first and n.last
            order by number desc limit greatest(-w.count, 0))
    from unnest($1::bytea[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[])
        with ordinality as w (address, first, last, since, until, count, place)
    cross join lateral (select
        case when w.since = -9223372036854775808 then w.first else greatest(w.first, coalesce((
            select number from versions where address = w.address and time >= w.since
            order by time limit 1), 9223372036854775807)) end as first,
        case when w.until = 9223372036854775807 then w.last else least(w.last, coalesce((
            select number from versions where address = w.address and time <= w.until
            order by time desc limit 1), 0)) end as last
        offset 0) n
    order by w.place";

type HistoryRow = (Option<HeadRow>, Vec<Vec<u8>>);
type ChainRow = (Option<HeadRow>, Option<Vec<VersionRow>>);

impl Database {
    pub(super) async fn answer_versions(
        self: Arc<Self>,
        jobs: Vec<Job<(Address, At), Option<Version>>>,
    ) {
        let _place = self.listings.acquire().await;
        let wanted: Vec<_> = jobs.iter().map(|job| (&job.question.0, job.question.1)).collect();
        let rows = self.chains(&wanted, Seeing::Durable).await;
        answer_each(jobs, rows, |(_, at), row| version_in(row, *at));
    }

    pub(super) async fn version(
        &self,
        address: &Address,
        at: At,
        seeing: Seeing,
    ) -> Result<Option<Version>> {
        version_in(self.chains(&[(address, at)], seeing).await?.pop().unwrap_or_default(), at)
    }

    async fn chains(&self, wanted: &[(&Address, At)], seeing: Seeing) -> Result<Vec<ChainRow>> {
        let addresses: Vec<_> =
            wanted.iter().map(|(address, _)| address.as_str().as_bytes()).collect();
        let bounds = wanted.iter().map(|(_, at)| match *at {
            At::Latest => (i64::MAX, i64::MAX),
            At::Version(number) => (bigint(number), i64::MAX),
            At::Time(time) => (i64::MAX, time.unix_micros()),
        });
        let (numbers, times): (Vec<_>, Vec<_>) = bounds.unzip();
        self.pool.read(VERSIONS, &[&addresses, &numbers, &times], seeing, FOR_VALUES).await
    }

    pub(super) async fn answer_histories(
        self: Arc<Self>,
        jobs: Vec<Job<(Address, HistoryRange), Vec<VersionInfo>>>,
    ) {
        let _place = self.listings.acquire().await;
        let wanted: Vec<_> = jobs.iter().map(|job| (&job.question.0, &job.question.1)).collect();
        let rows = self.histories(&wanted, Seeing::Durable).await;
        answer_each(jobs, rows, |_, row| history_in(row));
    }

    /// The key, and the sealed [`Described`] of each version in `range`.
    pub(super) async fn versions_in(
        &self,
        address: &Address,
        range: &HistoryRange,
        seeing: Seeing,
    ) -> Result<(Key, Vec<Vec<u8>>)> {
        let (row, infos) =
            self.histories(&[(address, range)], seeing).await?.pop().unwrap_or_default();
        Ok((Key::of(row.as_ref())?, infos))
    }

    pub(super) async fn history(
        &self,
        address: &Address,
        range: &HistoryRange,
        seeing: Seeing,
    ) -> Result<Vec<VersionInfo>> {
        history_in(self.histories(&[(address, range)], seeing).await?.pop().unwrap_or_default())
    }

    async fn histories(
        &self,
        wanted: &[(&Address, &HistoryRange)],
        seeing: Seeing,
    ) -> Result<Vec<HistoryRow>> {
        let addresses: Vec<_> =
            wanted.iter().map(|(address, _)| address.as_str().as_bytes()).collect();
        let column = |cell: fn(&HistoryRange) -> i64| {
            Vec::from_iter(wanted.iter().map(|(_, range)| cell(range)))
        };
        let [first, last, since, until, count] = [
            column(|range| bigint(*range.numbers().start())),
            column(|range| bigint(*range.numbers().end())),
            column(|range| range.times.start().unix_micros()),
            column(|range| range.times.end().unix_micros()),
            column(|range| {
                bigint(range.limit as u64) * if range.order == Order::OldestFirst { 1 } else { -1 }
            }),
        ];
        self.pool
            .read(HISTORIES, &[&addresses, &first, &last, &since, &until, &count], seeing, PATIENCE)
            .await
    }
}

fn history_in((row, infos): HistoryRow) -> Result<Vec<VersionInfo>> {
    let key = Key::of(row.as_ref())?;
    let info =
        |sealed: &Vec<u8>| unseal(sealed).map(|described: Described| key.mark(described.info));
    infos
        .iter()
        .map(|sealed| info(sealed).ok_or_else(|| corrupt("one of the key's versions is damaged")))
        .collect()
}

fn version_in((row, chain): ChainRow, at: At) -> Result<Option<Version>> {
    let (key, chain) = (Key::of(row.as_ref())?, chain.unwrap_or_default());
    let Some(latest) = key.latest() else { return Ok(None) };
    let damaged = || corrupt("the version is damaged");
    let nearest = chain.last().map(|row| row.described().ok_or_else(damaged)).transpose()?;
    if let (At::Version(wanted), Some(Described { info, until: None, .. })) = (at, &nearest)
        && (info.number + 1..=latest.info.number).contains(&wanted)
    {
        return Err(corrupt(format_args!("the row of version {wanted} is missing")));
    }
    let nearest = nearest.map(|nearest| (nearest.info, nearest.until));
    let Some(info) = key.expired.resolve(at, latest.since, nearest)? else { return Ok(None) };
    Ok(Some(Version { value: value_of(chain, info.number)?, info: key.mark(info) }))
}
