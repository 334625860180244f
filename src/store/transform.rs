//! Read, change and write back, atomically, on one key or several.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::Access;
use super::requests::{Class, Conflicts, Keys, Pending, Stopped, Turn};
use super::{Entry, Operation, Store, Vault};
use crate::backend::{Fetch, Write};
use crate::error::{Error, Result};
use crate::record::{Address, Annotations, Cause};

/// Each version of a transform names all the others, so its size grows with the square of this.
const MAX_KEYS: usize = 256;

/// What a transform on one key came to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transformed<R> {
    /// What the callback returned on the run that counted.
    pub output: R,
    /// The version that it made, or `None` if it changed nothing.
    pub version: Option<u64>,
}

/// One key of a transform.
pub(super) struct Target {
    pub(super) address: Address,
    pub(super) access: Access,
    pub(super) stamp: Annotations,
    pub(super) fetch: Fetch,
}

impl Store {
    /// Replaces the value by what `change` makes of the latest one, as Roblox's `UpdateAsync`
    /// does. Returns the new value. If `change` returns `None`, nothing is written.
    ///
    /// `change` runs on one of the vault's callback threads, and again if another writer came
    /// first, so it should have no other effects. Updates and increments that wait for one key, one
    /// behind the other, share a commit and a version. A [`transform`](Self::transform) has its own.
    ///
    /// # Errors
    /// `WrongType` if the stored value does not fit `T`, and `Rejected` if `change` panics.
    pub fn update<T>(
        &self,
        key: &str,
        change: impl FnMut(Option<T>) -> Option<T> + Send + 'static,
    ) -> Pending<Option<T>>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
    {
        self.queue_update(key, updating(change))
    }

    /// As [`update`](Self::update), with the key's info and metadata at hand, a result of your
    /// choice, and your own error type. An error writes nothing.
    ///
    /// ```
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let bank = playervault::Vault::open(&directory)?.store("Bank")?;
    /// use playervault::Error;
    ///
    /// #[derive(Debug)]
    /// enum Refusal { TooPoor, Vault(Error) }
    /// impl From<Error> for Refusal {
    ///     fn from(error: Error) -> Self { Refusal::Vault(error) }
    /// }
    ///
    /// let paid = bank.transform("ada", |entry| {
    ///     let left = entry.get::<u64>()?.unwrap_or(0).checked_sub(10).ok_or(Refusal::TooPoor)?;
    ///     entry.set(&left)?;
    ///     Ok(left)
    /// });
    /// assert!(matches!(paid.wait(), Err(Refusal::TooPoor)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn transform<R, E>(
        &self,
        key: &str,
        change: impl FnMut(&mut Entry) -> Result<R, E> + Send + 'static,
    ) -> Pending<Transformed<R>, E>
    where
        R: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.transform_as(Operation::Update, key, Fetch::WithValue, change, |done| done)
    }

    /// Adds `by` to an integer value, which starts at 0, and returns the sum.
    ///
    /// # Errors
    /// `WrongType` if the value is not an `i64`, and `InvalidInput` if the sum is not.
    pub fn increment(&self, key: &str, by: i64) -> Pending<i64> {
        let increment = move |entry: &mut Entry| {
            let sum = add(entry.get()?, by).map_err(|error| entry.named(error))?;
            entry.set(&sum).map(|()| sum)
        };
        self.queue_update(key, increment)
    }

    /// Writes a tombstone and returns its version, or `None` if the key held no value. Earlier
    /// versions can still be read and restored.
    pub fn remove(&self, key: &str) -> Pending<Option<u64>> {
        let remove = |entry: &mut Entry| {
            entry.remove();
            Ok(())
        };
        self.transform_as(Operation::Remove, key, Fetch::InfoOnly, remove, |done| done.version)
    }

    fn transform_as<R, T, E>(
        &self,
        operation: Operation,
        key: &str,
        fetch: Fetch,
        mut change: impl FnMut(&mut Entry) -> Result<R, E> + Send + 'static,
        present: fn(Transformed<R>) -> T,
    ) -> Pending<T, E>
    where
        R: Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        match self.target(key, Cause::Write) {
            Ok(target) => self.client().counted_request_for_caller(
                operation,
                [target.address.clone()].into(),
                Class::Normal,
                move |turn| async move {
                    let change = move |entry: &mut _| change(entry).map_err(Stopped::ByTheCaller);
                    run_one(&turn, Target { fetch, ..target }, change).await.map(present)
                },
            ),
            Err(error) => self.client().refuse(operation, error),
        }
    }

    pub(super) fn target(&self, key: &str, cause: Cause) -> Result<Target> {
        Ok(Target {
            address: self.address(key)?,
            access: Access::Plain,
            stamp: self.stamp(cause),
            fetch: Fetch::WithValue,
        })
    }
}

impl Vault {
    /// Transforms up to 256 keys, in any stores, so that all its writes happen or none.
    ///
    /// `change` gets one [`Entry`] for each key, in order, and runs as in [`Store::update`].
    ///
    /// ```
    /// # let directory = tempfile::tempdir().unwrap();
    /// # let vault = playervault::Vault::open(&directory)?;
    /// let bank = vault.store("Bank")?;
    /// bank.set("ada", &30).wait()?;
    /// vault.transform([(&bank, "ada"), (&bank, "bob")], |entries| {
    ///     for (entry, change) in entries.iter_mut().zip([-10, 10]) {
    ///         entry.set(&(entry.get::<i64>()?.unwrap_or(0) + change))?;
    ///     }
    ///     Ok::<_, playervault::Error>(())
    /// }).wait()?;
    /// assert_eq!(bank.get("bob").wait()?, Some(10));
    /// # Ok::<(), playervault::Error>(())
    /// ```
    pub fn transform<'a, R, E>(
        &self,
        keys: impl IntoIterator<Item = (&'a Store, impl AsRef<str>)>,
        mut change: impl FnMut(&mut [Entry]) -> Result<R, E> + Send + 'static,
    ) -> Pending<R, E>
    where
        R: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let change = move |all: &mut [Entry]| change(all).map_err(Stopped::ByTheCaller);
        let mut addresses = Keys::new();
        let mut target = |store: &Store, key: &str| {
            let target = store.target(key, Cause::Write)?;
            let flaw = if !std::sync::Arc::ptr_eq(store.client(), self.client()) {
                "it belongs to another vault"
            } else if addresses.contains(&target.address) {
                "it is named twice in one transform"
            } else if addresses.len() == MAX_KEYS {
                "a transform takes at most 256 keys"
            } else {
                addresses.push(target.address.clone());
                return Ok(target);
            };
            Err(Error::invalid(flaw).about(target.address))
        };
        match keys
            .into_iter()
            .map(|(store, key)| target(store, key.as_ref()))
            .collect::<Result<Vec<_>>>()
        {
            Ok(targets) => self.client().counted_request_for_caller(
                Operation::Update,
                addresses,
                Class::Normal,
                |turn| async move { run(&turn, &targets, change).await.map(|done| done.output) },
            ),
            Err(error) => self.client().refuse(Operation::Update, error),
        }
    }
}

/// What an increment makes of a value.
pub(super) fn add(old: Option<i64>, by: i64) -> Result<i64> {
    let old = old.unwrap_or(0);
    old.checked_add(by).ok_or_else(|| Error::invalid(format_args!("{old} + {by} overflows")))
}

/// An update's callback as a transform's.
pub(super) fn updating<T: Serialize + DeserializeOwned>(
    mut change: impl FnMut(Option<T>) -> Option<T>,
) -> impl FnMut(&mut Entry) -> Result<Option<T>> {
    move |entry| change(entry.get()?).map(|new| entry.set(&new).map(|()| new)).transpose()
}

pub(super) async fn run_one<R, E>(
    turn: &Turn,
    target: Target,
    mut change: impl FnMut(&mut Entry) -> Result<R, E> + Send + 'static,
) -> Result<Transformed<R>, E>
where
    R: Send + 'static,
    E: From<Error> + Send + 'static,
{
    run(turn, &[target], move |entries| change(&mut entries[0])).await
}

/// `version` in the result is the first that was made.
async fn run<R, E>(
    turn: &Turn,
    targets: &[Target],
    mut change: impl FnMut(&mut [Entry]) -> Result<R, E> + Send + 'static,
) -> Result<Transformed<R>, E>
where
    R: Send + 'static,
    E: From<Error> + Send + 'static,
{
    let named = |error| turn.name_keys(error);
    let mut conflicts = Conflicts::default();
    loop {
        let (mut revisions, mut entries) = (Vec::new(), Vec::new());
        for Target { address, access, stamp, fetch } in targets {
            let state =
                access.read(turn, address, *fetch).await.map_err(|error| error.about(address))?;
            revisions.push(state.revision);
            entries.push(Entry::new(
                address.clone(),
                turn.client.limits,
                state.latest,
                stamp.clone(),
            ));
        }
        let call = move || (change(&mut entries), change, entries);
        let (outcome, returned, mut entries) =
            turn.client.executor.callback("the transform", call).await.map_err(named)?;
        change = returned;

        // The callback may have sorted the entries.
        entries.sort_by_cached_key(|entry| {
            targets.iter().position(|target| target.address == *entry.address())
        });
        if !entries.iter().map(Entry::address).eq(targets.iter().map(|target| &target.address)) {
            return Err(named(Error::invalid(
                "the transform swapped in another transform's entry",
            ))
            .into());
        }
        let written: Vec<_> = entries
            .iter()
            .filter(|entry| entry.is_changed())
            .map(|entry| entry.address().clone())
            .collect();
        let write = |((target, seen), entry): ((&Target, _), Entry)| {
            let version = entry.into_version(&written).filter(|_| outcome.is_ok()).map(Into::into);
            target.access.write(&target.address, Some(seen), version)
        };
        let writes: Vec<_> = targets.iter().zip(revisions).zip(entries).map(write).collect();

        // One read is a snapshot by itself. Several are checked even if nothing is written, as
        // the callback may have decided on a state that never was.
        if writes.len() <= 1 && writes.iter().all(Write::is_only_a_check) {
            return Ok(Transformed { output: outcome?, version: None });
        }
        match turn.commit(writes).await.map_err(named)? {
            Some(applied) => {
                return Ok(Transformed {
                    output: outcome?,
                    version: applied.versions.first().copied(),
                });
            }
            None => conflicts.count().map_err(named)?,
        }
    }
}
