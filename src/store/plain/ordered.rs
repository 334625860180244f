//! An ordered store: a score for each key, which changes together with its row in the ranking.

use std::future::ready;
use std::ops::RangeBounds;

use bytes::Bytes;

use super::damaged::{self, Replacement, unless_damaged};
use super::entries::{Entries, within_scope};
use super::ranking::{Ranking, ScoreOrder, Scored};
use super::walk;
use crate::backend::Write;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Reserved};
use crate::store::requests::Storage;
use crate::store::transform::add;
use crate::store::{Operation, Page, Paging, Pending, Vault};

/// A leaderboard: an integer score for each key, listed in order of score. It keeps no history.
///
/// Clones are cheap. Calls are queued and retried as a [`Store`](crate::Store)'s are.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// # let vault = playervault::Vault::open(&directory)?;
/// let wins = vault.ordered_store("Wins")?;
/// wins.set("ada", 3).wait()?;
/// wins.increment("bob", 5).wait()?;
/// assert_eq!(wins.rank("ada", playervault::ScoreOrder::HighestFirst).wait()?, Some(2));
/// # Ok::<(), playervault::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OrderedStore(Entries);

impl Vault {
    /// The ordered store called `name`. It shares nothing with other kinds of store of that name.
    ///
    /// # Errors
    /// As for [`store`](Self::store).
    pub fn ordered_store(&self, name: &str) -> Result<OrderedStore> {
        Ok(OrderedStore(Entries { names: self.store(name)?, home: Reserved::Ordered }))
    }
}

impl OrderedStore {
    /// The same store in another scope, which has keys and ranks of its own.
    pub fn in_scope(&self, scope: &str) -> Result<Self> {
        self.0.in_scope(scope).map(Self)
    }

    /// The key's score, or `None` if it has none.
    pub fn get(&self, key: &str) -> Pending<Option<i64>> {
        self.0.get(key, decode)
    }

    /// Writes `score`, whatever the key had, even a damaged score.
    pub fn set(&self, key: &str, score: i64) -> Pending<()> {
        self.0.on_key(Operation::Set, key, move |turn, address| async move {
            overwrite(&turn, &address, Some(score)).await.map(drop)
        })
    }

    /// Adds `by` to the score, which starts at 0, and returns the sum.
    ///
    /// # Errors
    /// `InvalidInput` if the sum is not an `i64`.
    pub fn increment(&self, key: &str, by: i64) -> Pending<i64> {
        self.change(key, move |old| add(old, by).map(|sum| (sum, Some(sum))))
    }

    /// Replaces the score by what `change` makes of the latest one, and returns that. If `change`
    /// returns `None`, nothing is written. It runs as in [`Store::update`](crate::Store::update).
    ///
    /// # Errors
    /// `Rejected` if `change` panics.
    pub fn update(
        &self,
        key: &str,
        mut change: impl FnMut(Option<i64>) -> Option<i64> + Send + 'static,
    ) -> Pending<Option<i64>> {
        self.change(key, move |old| {
            let new = change(old);
            Ok((new, new.or(old)))
        })
    }

    /// Removes the key for good, and returns the score that it had. If that is damaged, it is the
    /// one that the key was listed with.
    pub fn remove(&self, key: &str) -> Pending<Option<i64>> {
        self.0.on_key(Operation::Remove, key, |turn, address| async move {
            overwrite(&turn, &address, None).await
        })
    }

    /// The rows whose scores are in `scores`, such as `..` or `10..=20`. An empty range has none.
    ///
    /// It shows the writes that have been acknowledged, and may miss those that are still queued.
    /// A key whose score changes while you read can be missed, or be met twice.
    pub fn list(
        &self,
        order: ScoreOrder,
        scores: impl RangeBounds<i64>,
        paging: Paging,
    ) -> Pending<Page<Scored>> {
        let ranking = Ranking::of(&self.0);
        self.0.list(ranking.prefix(), ranking.rows(order, scores), paging, Ranking::row)
    }

    /// The key's place in the whole [`list`](Self::list), from 1, or `None` if it has no score.
    ///
    /// It counts the rows before the key. A directory remembers those counts, so that only the first
    /// call after opening costs as much as the rank. In PostgreSQL every call does. Other keys' requests run
    /// meanwhile, and a score that they change can be missed, or be counted twice.
    pub fn rank(&self, key: &str, order: ScoreOrder) -> Pending<Option<u64>> {
        let (ranking, name) = (Ranking::of(&self.0), key.to_owned());
        self.0.on_key(Operation::Get, key, move |turn, address| async move {
            let Some(entry) = turn.read_entry(&address).await? else { return Ok(None) };
            let row = ranking.address(decode(entry.value)?, &name);
            Ok(Some(walk::count(&turn, ranking.rows_before(order, &row)).await? + 1))
        })
    }

    /// The keys that start with `prefix`, in byte order.
    pub fn list_keys(&self, prefix: &str, paging: Paging) -> Pending<Page<String>> {
        self.0.list_keys(prefix, paging)
    }

    /// `change` gives the call's result, and the score that the key is to have.
    fn change<T: Send + 'static>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<i64>) -> Result<(T, Option<i64>)> + Send + 'static,
    ) -> Pending<T> {
        self.0.rewrite(key, move |address, stored| {
            let old = stored.map(decode).transpose()?;
            let (output, new) = change(old)?;
            Ok((output, writes(address, old, new)))
        })
    }
}

/// Returns the old score.
async fn overwrite(storage: &Storage, address: &Address, new: Option<i64>) -> Result<Option<i64>> {
    let plan = |stored: Option<Bytes>| {
        ready(stored.map(decode).transpose().map(|old| (old, writes(address, old, new))))
    };
    if let Some(old) = unless_damaged(storage.plan_on_entry(address, plan).await)? {
        return Ok(old);
    }
    match damaged::replace(storage, address, new).await? {
        Replacement::Made(old) => Ok(old),
        Replacement::NotNeeded => storage.plan_on_entry(address, plan).await,
    }
}

/// Changes the score at `address` and its row.
fn writes(address: &Address, old: Option<i64>, new: Option<i64>) -> Vec<Write> {
    if new == old {
        return Vec::new();
    }
    let (ranking, key) = (Ranking::beside(address), within_scope(address));
    let mut writes = vec![Write::lasting(address.clone(), new.map(encode))];
    writes.extend(old.map(|old| Write::lasting(ranking.address(old, &key), None)));
    writes.extend(new.map(|new| Write::lasting(ranking.address(new, &key), Some(Bytes::new()))));
    writes
}

pub(super) fn encode(score: i64) -> Bytes {
    Bytes::copy_from_slice(&score.to_le_bytes())
}

pub(super) fn decode(stored: Bytes) -> Result<i64> {
    let bytes = stored[..].try_into();
    bytes
        .map(i64::from_le_bytes)
        .map_err(|_| Error::new(ErrorKind::Corrupt, "the score is damaged"))
}
