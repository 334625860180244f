//! Deletes the rows of some keys, and other keys' links to them.
//!
//! Each key takes one statement, which does nothing unless the key is as it was read. So a purge that
//! is cut short leaves each key whole or gone.

use std::collections::BTreeSet;

use super::super::connection::only;
use super::super::database::Database;
use super::super::head::{Head, Key};
use super::super::pool::{PATIENCE, Seeing};
use super::super::rows::{
    Described, HeadRow, UsageRow, address_of, bigint, new_token, seal, unseal,
};
use super::pass::FOR_A_TABLE;
use crate::backend::{Remnant, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Patterns};

/// How often one key is begun again after it was overtaken.
const RESTARTS: usize = 64;

/// Keys that may be selected, or be linked to one that is.
const SUSPECTS: &str = "
    select address from heads where exists (select from unnest($1::bytea[]) t
        where position(t in address) > 0 or (updated is not null and position(t in head) > 0))
    union
    select address from versions where exists (select from unnest($1::bytea[]) t
        where position(t in address) > 0 or position(t in info) > 0)";

const MENTIONS: &str = "
    select (select h from heads h where address = $1), array(
        select info from versions where address = $1
        and exists (select from unnest($2::bytea[]) t where position(t in info) > 0))";

const DELETE: &str = "
    with head as (delete from heads where address = $1 and stamp = $2 returning 1),
    held as (select where exists (select from head)
        or not exists (select from heads where address = $1)),
    history as (delete from versions where address = $1 and exists (select from held))
    select count_usage(array[$3::store_usage]) from held";

/// A new `tended` stops retention from writing back what it read before. Saves may go on, unless
/// the head itself changes.
const UNLINK: &str = "
    with held as (
        update heads set stamp = $4, tended = $4, head = coalesce($5, head)
        where address = $1 and tended = $2 and ($5::bytea is null or stamp = $3) returning 1
    ), history as (
        update versions v set info = new.info
        from unnest($6::bigint[], $7::bytea[]) as new (number, info)
        where v.address = $1 and v.number = new.number and exists (select from held)
    )
    select from held";

const EMPTY_STORES: &str =
    "select store from store_usage group by store having sum(keys + deleted_keys) = 0";
const DROP_IF_EMPTY: &str = "
    with held as (select * from store_usage where store = $1 order by shard for update)
    delete from store_usage where store = $1 and shard in (select shard from held)
        and (select sum(keys + deleted_keys) from held) = 0";

/// In postcard, an `Err` starts with 1.
const REFUSALS: &str = "select distinct verdict from lanes where get_byte(verdict, 0) = 1";
const REWORD: &str = "update lanes set verdict = $2 where verdict = $1";

/// What one key's rows say of the telltales.
struct Mentions {
    row: Option<HeadRow>,
    versions: Vec<Described>,
}

impl Database {
    pub(in super::super) async fn purge(&self, patterns: &Patterns) -> Result<()> {
        for address in self.suspects(patterns).await? {
            let mut restarts = 0..RESTARTS;
            while !self.purge_key(&address, patterns).await? {
                let overtaken =
                    || Error::new(ErrorKind::Busy, "other writers came first").about(&address);
                restarts.next().ok_or_else(overtaken)?;
            }
        }
        let empty: Vec<(Vec<u8>,)> =
            self.pool.read(EMPTY_STORES, &[], Seeing::Anything, PATIENCE).await?;
        for (store,) in empty {
            self.pool.write::<()>(DROP_IF_EMPTY, &[&store], PATIENCE).await?;
        }
        self.reword_refusals().await
    }

    pub(in super::super) async fn find_remnants(
        &self,
        patterns: &Patterns,
    ) -> Result<BTreeSet<Remnant>> {
        let mut found = BTreeSet::new();
        for address in self.suspects(patterns).await? {
            let Mentions { row, versions } = self.mentions(&address, patterns).await?;
            let mut see = |table: &str, address: Address| {
                if patterns.select(&address) {
                    found.insert(Remnant { place: format!("table {table}"), address });
                }
            };
            see(if row.is_some() { "heads" } else { "versions" }, address);
            let latest = Key::of(row.as_ref())?.latest().map(|latest| latest.info.linked.clone());
            latest.into_iter().flatten().for_each(|link| see("heads", link));
            let links = versions.into_iter().flat_map(|version| version.info.linked);
            links.for_each(|link| see("versions", link));
        }
        Ok(found)
    }

    async fn suspects(&self, patterns: &Patterns) -> Result<Vec<Address>> {
        let rows: Vec<(Vec<u8>,)> = self
            .pool
            .read(SUSPECTS, &[&patterns.telltales()], Seeing::Durable, FOR_A_TABLE)
            .await?;
        Ok(rows.iter().map(|(address,)| address_of(address)).collect())
    }

    async fn mentions(&self, address: &Address, patterns: &Patterns) -> Result<Mentions> {
        let (key, telltales) = (address.as_str().as_bytes(), patterns.telltales());
        let (row, sealed): (_, Vec<Vec<u8>>) = only(
            self.pool.read(MENTIONS, &[&key, &telltales], Seeing::Anything, FOR_A_TABLE).await?,
        )?;
        // A row that fails its checksum cannot be rewritten, and is for `verify` to report.
        Ok(Mentions { row, versions: sealed.iter().filter_map(|info| unseal(info)).collect() })
    }

    /// `false` if a write came in between.
    async fn purge_key(&self, address: &Address, patterns: &Patterns) -> Result<bool> {
        let mentions = self.mentions(address, patterns).await?;
        let is_done = match patterns.select(address) {
            true => self.delete(address, mentions.row).await,
            false => self.unlink(address, mentions, patterns).await,
        };
        self.cache.forget_with_value(address);
        is_done
    }

    async fn delete(&self, address: &Address, row: Option<HeadRow>) -> Result<bool> {
        // Damage must not keep a key from going.
        let key = Key::of(row.as_ref()).unwrap_or_default();
        let usage = key.latest().map(|latest| UsageRow::removal(address, &latest.info));
        let (address, stamp) = (address.as_str().as_bytes(), row.map_or(0, |row| row.stamp));
        let held = self.pool.write::<()>(DELETE, &[&address, &stamp, &usage], FOR_A_TABLE).await?;
        Ok(!held.is_empty())
    }

    async fn unlink(
        &self,
        address: &Address,
        found: Mentions,
        patterns: &Patterns,
    ) -> Result<bool> {
        let Key { stamp, tended, mut head, .. } = Key::of(found.row.as_ref())?;
        let is_linked = match &mut head {
            Some(Head::Record(record)) => {
                record.latest.as_mut().is_some_and(|latest| patterns.unlink(&mut latest.info))
            }
            _ => false,
        };
        let head = head.filter(|_| is_linked).as_ref().map(seal);
        let unlinked = |mut version: Described| {
            patterns
                .unlink(&mut version.info)
                .then(|| (bigint(version.info.number), seal(&version)))
        };
        let (numbers, infos): (Vec<_>, Vec<_>) =
            found.versions.into_iter().filter_map(unlinked).unzip();
        if head.is_none() && numbers.is_empty() {
            return Ok(true);
        }
        let (address, new) = (address.as_str().as_bytes(), new_token(&self.host.random));
        let held: Vec<()> = self
            .pool
            .write(UNLINK, &[&address, &tended, &stamp, &new, &head, &numbers, &infos], FOR_A_TABLE)
            .await?;
        Ok(!held.is_empty())
    }

    /// A lane remembers why its last commit was refused, in words that may quote a key or a value.
    async fn reword_refusals(&self) -> Result<()> {
        let refusals: Vec<(Vec<u8>,)> =
            self.pool.read(REFUSALS, &[], Seeing::Anything, FOR_A_TABLE).await?;
        for (old,) in refusals {
            let Some(Err(error)) = unseal::<Result<Verdict>>(&old) else { continue };
            let new = seal(&Err::<Verdict, _>(Error::new(error.kind(), "the write was refused")));
            if new != old {
                self.pool.write::<()>(REWORD, &[&old, &new], FOR_A_TABLE).await?;
            }
        }
        Ok(())
    }
}
