//! A temporary store: values that end by themselves.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::entries::Entries;
use crate::backend::{Lifetime, Mutation, Write};
use crate::error::{Error, Result};
use crate::record::Reserved;
use crate::store::{Operation, Page, Paging, Pending, Vault};
use crate::value::{Document, Limits};

/// Values with a time to live and no history. They are durable until they expire.
///
/// Clones are cheap. Calls are queued and retried as a [`Store`](crate::Store)'s are.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// # let vault = playervault::Vault::open(&directory)?;
/// let invites = vault.temporary_store("Invites")?;
/// invites.set("ada", "lobby 7", std::time::Duration::from_secs(60)).wait()?;
/// assert_eq!(invites.get::<String>("ada").wait()?.unwrap(), "lobby 7");
/// # Ok::<(), playervault::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TemporaryStore(Entries);

impl Vault {
    /// The temporary store called `name`. It shares nothing with other kinds of store of that name.
    ///
    /// # Errors
    /// As for [`store`](Self::store).
    pub fn temporary_store(&self, name: &str) -> Result<TemporaryStore> {
        Ok(TemporaryStore(Entries { names: self.store(name)?, home: Reserved::Temporary }))
    }
}

impl TemporaryStore {
    /// The same store in another scope, which has keys of its own.
    pub fn in_scope(&self, scope: &str) -> Result<Self> {
        self.0.in_scope(scope).map(Self)
    }

    /// The value, or `None` if there is none or it has expired.
    ///
    /// # Errors
    /// `WrongType` if the stored value does not fit `T`.
    pub fn get<T: DeserializeOwned + Send + 'static>(&self, key: &str) -> Pending<Option<T>> {
        self.0.get(key, decode)
    }

    /// Writes `value` whatever the key holds. It expires `time_to_live` after it is committed, by
    /// [`Vault::now`].
    ///
    /// # Errors
    /// `InvalidInput` for a value that could not be stored exactly, or a time to live of zero.
    pub fn set<T: Serialize + ?Sized>(
        &self,
        key: &str,
        value: &T,
        time_to_live: Duration,
    ) -> Pending<()> {
        self.overwrite(Operation::Set, key, put(value, time_to_live, &self.0.client().limits))
    }

    /// Replaces the value by what `change` makes of the latest one, with a new time to live, and
    /// returns it. If `change` returns `None`, the value and its expiry stay as they are. It runs as
    /// in [`Store::update`](crate::Store::update).
    ///
    /// # Errors
    /// As for [`get`](Self::get) and [`set`](Self::set), and `Rejected` if `change` panics.
    pub fn update<T>(
        &self,
        key: &str,
        time_to_live: Duration,
        mut change: impl FnMut(Option<T>) -> Option<T> + Send + 'static,
    ) -> Pending<Option<T>>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
    {
        let limits = self.0.client().limits;
        self.0.rewrite(key, move |address, stored| {
            let new = change(stored.map(decode).transpose()?);
            let mutation = new.as_ref().map(|new| put(new, time_to_live, &limits)).transpose()?;
            let write = mutation.map(|mutation| Write::entry(address.clone(), None, mutation));
            Ok((new, Vec::from_iter(write)))
        })
    }

    /// Ends the key's value now, if it has one.
    pub fn remove(&self, key: &str) -> Pending<()> {
        self.overwrite(Operation::Remove, key, Ok(Mutation::DeleteEntry))
    }

    /// The keys that start with `prefix` and have not expired, in byte order.
    pub fn list_keys(&self, prefix: &str, paging: Paging) -> Pending<Page<String>> {
        self.0.list_keys(prefix, paging)
    }

    fn overwrite(
        &self,
        operation: Operation,
        key: &str,
        mutation: Result<Mutation>,
    ) -> Pending<()> {
        match mutation {
            Ok(mutation) => self.0.on_key(operation, key, |turn, address| async move {
                // It has no condition that could fail.
                turn.commit(vec![Write::entry(address, None, mutation)]).await.map(drop)
            }),
            Err(error) => self.0.client().refuse(
                operation,
                self.0.address(key).map_or_else(|bad_key| bad_key, |address| error.about(address)),
            ),
        }
    }
}

fn put<T: Serialize + ?Sized>(
    value: &T,
    time_to_live: Duration,
    limits: &Limits,
) -> Result<Mutation> {
    if time_to_live.is_zero() {
        return Err(Error::invalid("the time to live is zero"));
    }
    let value = Document::encode_at("", value, limits)?.to_bytes();
    Ok(Mutation::PutEntry { value, lifetime: Lifetime::Timed(time_to_live) })
}

fn decode<T: DeserializeOwned>(stored: Bytes) -> Result<T> {
    Document::trusted(stored).decode()
}
