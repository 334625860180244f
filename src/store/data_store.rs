//! A data store: reading and writing one key.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Draft;
use super::access::Access;
use super::metrics::Operation;
use super::requests::{Class, Client, Pending, Storage, Ticket, Turn};
use super::vault::Running;
use crate::backend::{Fetch, NewVersion, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, AdminNote, Annotations, At, Cause, Causes, GLOBAL_SCOPE, KeyInfo};
use crate::value::Document;

/// A named set of versioned records. Clones are cheap.
///
/// Every call that returns a [`Pending`] is queued when it is made. Calls for one key run in that
/// order, retries included. A write is durable when its `Pending` succeeds.
///
/// While a session holds a key, reads here give its last save, and writes fail with
/// `SessionLocked`.
#[derive(Clone)]
pub struct Store {
    vault: Arc<Running>,
    name: Arc<str>,
    scope: Arc<str>,
    admin: Option<Arc<AdminNote>>,
}

/// One version of a key that holds a value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The value.
    pub value: Document,
    /// Its version, times, metadata and user ids.
    pub info: KeyInfo,
}

impl Record {
    pub(super) fn of(version: Option<Version>) -> Option<Self> {
        version
            .and_then(|Version { info, value }| Some(Self { value: value?, info: KeyInfo(info) }))
    }
}

/// `None` only if there is no value: one that does not fit `T` is an error.
pub(super) fn decode<T: DeserializeOwned>(version: Option<Version>) -> Result<Option<T>> {
    version.and_then(|version| version.value).map(|value| value.decode()).transpose()
}

impl Store {
    pub(super) fn new(vault: Arc<Running>, name: &str) -> Result<Self> {
        vault.client.limits.check_name("the store name", name)?;
        if name.contains(char::is_control) {
            return Err(Error::invalid(format_args!(
                "the store name {name:?} contains a control character"
            )));
        }
        Ok(Self { vault, name: name.into(), scope: GLOBAL_SCOPE.into(), admin: None })
    }

    /// The store's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The scope that this handle works in.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// The same store in another scope, which has keys of its own. The default is `global`.
    pub fn in_scope(&self, scope: &str) -> Result<Self> {
        self.client().limits.check_name("the scope", scope)?;
        Ok(Self { scope: scope.into(), ..self.clone() })
    }

    /// A handle whose writes are recorded as an operator's, with `note`.
    pub fn as_admin(&self, note: AdminNote) -> Result<Self> {
        note.check(&self.client().limits)?;
        Ok(Self { admin: Some(Arc::new(note)), ..self.clone() })
    }

    /// The current value, or `None` if the key was never written or is removed. As in every `get`, it is
    /// decoded on the thread that takes it from the `Pending`.
    ///
    /// # Errors
    /// `WrongType` if the stored value does not fit `T`.
    pub fn get<T: DeserializeOwned + Send + 'static>(&self, key: &str) -> Pending<Option<T>> {
        self.read_as(key, At::Latest, decode)
    }

    /// The value of one version, or `None` if that is a tombstone.
    ///
    /// # Errors
    /// `NotFound` if the key has no such version, or retention has dropped it.
    pub fn get_version<T: DeserializeOwned + Send + 'static>(
        &self,
        key: &str,
        version: u64,
    ) -> Pending<Option<T>> {
        self.read_as(key, At::Version(version), decode)
    }

    /// The value that was current at `time`, or `None` if there was none. If that version was
    /// thinned, it is the nearest before it.
    ///
    /// # Errors
    /// `NotFound` if the history of that time has expired.
    pub fn get_at<T: DeserializeOwned + Send + 'static>(
        &self,
        key: &str,
        time: impl Into<Time>,
    ) -> Pending<Option<T>> {
        self.read_as(key, At::Time(time.into()), decode)
    }

    /// As the `get` calls, but undecoded and with the version's [`KeyInfo`].
    pub fn read(&self, key: &str, at: At) -> Pending<Option<Record>> {
        self.read_as(key, at, |version| Ok(Record::of(version)))
    }

    /// Describes the newest version, even if it is a tombstone, without reading the value.
    pub fn info(&self, key: &str) -> Pending<Option<KeyInfo>> {
        let (ticket, address) = match self.queue_read(key) {
            Ok(queued) => queued,
            Err(error) => return self.client().refuse(Operation::Get, error),
        };
        let info = |latest: Option<Version>| latest.map(|latest| KeyInfo(latest.info));
        if let latest @ Some(_) = self.read_at_hand(&ticket, &address) {
            return Pending::ready(Ok(info(latest)));
        }
        self.client().executor.spawn(self.client().measure(Operation::Get, async move {
            let state = ticket.turn().await?.read(&address, Fetch::InfoOnly).await;
            state.map(|state| info(state.latest)).map_err(|error| error.about(address))
        }))
    }

    /// Writes `value` whatever the key holds, and returns the new version's number. Metadata and
    /// user ids are kept. Prefer [`update`](Self::update) if the value depends on the old one.
    ///
    /// # Errors
    /// `InvalidInput`, with the path, for a value that could not be stored exactly.
    pub fn set<T: Serialize + ?Sized>(&self, key: &str, value: &T) -> Pending<u64> {
        self.put(
            key,
            Document::encode_at("", value, &self.client().limits)
                .and_then(|value| self.check(Draft::new(value))),
        )
    }

    /// As [`set`](Self::set), for a value that is already encoded or has new metadata or user ids.
    pub fn write(&self, key: &str, draft: Draft) -> Pending<u64> {
        self.put(key, self.check(draft))
    }

    /// How many requests for `key` are running or waiting.
    pub fn queue_len(&self, key: &str) -> usize {
        self.address(key).map_or(0, |address| self.client().queues.len(&address))
    }

    /// Drops the waiting requests for `key`, except the last, and returns how many. They fail with
    /// `Skipped`. The running request, final saves and unlocks are never dropped.
    pub fn skip_to_last(&self, key: &str) -> usize {
        self.address(key).map_or(0, |address| self.client().queues.skip_to_last(Some(&address)))
    }

    fn queue_read(&self, key: &str) -> Result<(Ticket, Address)> {
        let address = self.address(key)?;
        Ok((Ticket::for_key(self.client(), &address)?, address))
    }

    fn read_at_hand(&self, ticket: &Ticket, address: &Address) -> Option<Version> {
        // Timing it would cost a good part of it.
        let count = |_: &_| self.client().meters.count(Operation::Get, Duration::ZERO, None);
        ticket.latest_at_hand(address).inspect(count)
    }

    fn read_as<T: Send + 'static>(
        &self,
        key: &str,
        at: At,
        present: fn(Option<Version>) -> Result<T>,
    ) -> Pending<T> {
        let (ticket, address) = match self.queue_read(key) {
            Ok(queued) => queued,
            Err(error) => return self.client().refuse(Operation::Get, error),
        };
        if at == At::Latest
            && let latest @ Some(_) = self.read_at_hand(&ticket, &address)
        {
            self.client().meters.count_read(latest.as_ref());
            return Pending::unfinished(move || {
                present(latest).map_err(|error| error.about(address))
            });
        }
        let stopwatch = self.client().stopwatch(Operation::Get);
        self.client().executor.spawn_and_leave(async move {
            let turn = ticket.turn().await?;
            let version = Box::pin(read_version(&turn, &address, at)).await;
            turn.client.stop(stopwatch, version.as_ref().err().map(Error::kind));
            Ok(move || version.and_then(present).map_err(|error| error.about(address)))
        })
    }

    pub(crate) fn put(&self, key: &str, version: Result<NewVersion>) -> Pending<u64> {
        match version.map(Arc::new) {
            Ok(version) => self.counted_on_key(Operation::Set, key, |turn, address| async move {
                Access::Plain.put(&turn, &address, version).await
            }),
            Err(error) => self.client().refuse(
                Operation::Set,
                self.address(key).map_or_else(|bad_key| bad_key, |address| error.about(address)),
            ),
        }
    }

    pub(crate) fn check(&self, draft: Draft) -> Result<NewVersion> {
        draft.check(&self.client().limits, self.stamp(Cause::Write))
    }

    /// The annotations of a version that this handle writes for `cause`.
    pub(crate) fn stamp(&self, cause: Cause) -> Annotations {
        match &self.admin {
            None => Annotations::caused_by(cause),
            Some(note) => {
                let admin = Some(Box::new(AdminNote::clone(note)));
                Annotations { admin, ..Annotations::caused_by(Causes::from(cause) | Cause::Admin) }
            }
        }
    }

    pub(crate) fn note(&self) -> Option<&AdminNote> {
        self.admin.as_deref()
    }

    pub(crate) fn client(&self) -> &Arc<Client> {
        &self.vault.client
    }

    pub(crate) fn address(&self, key: &str) -> Result<Address> {
        let checked = self.client().limits.check_name("the key", key);
        checked.map_err(|error| error.about(format_args!("store {:?}", self.name)))?;
        Ok(Address::new(&self.name, &self.scope, key))
    }

    /// Queues `work` for `key`, and names the key in its error.
    pub(crate) fn on_key<T, Work>(
        &self,
        key: &str,
        work: impl FnOnce(Turn, Address) -> Work + Send + 'static,
    ) -> Pending<T>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T>> + Send,
    {
        self.on_address(None, self.address(key), work)
    }

    /// The same, counted in the metrics.
    pub(super) fn counted_on_key<T: Send + 'static, Work: Future<Output = Result<T>> + Send>(
        &self,
        operation: Operation,
        key: &str,
        work: impl FnOnce(Turn, Address) -> Work + Send + 'static,
    ) -> Pending<T> {
        self.on_address(Some(operation), self.address(key), work)
    }

    /// Either, for any address.
    pub(super) fn on_address<T, Work>(
        &self,
        counted_as: Option<Operation>,
        address: Result<Address>,
        work: impl FnOnce(Turn, Address) -> Work + Send + 'static,
    ) -> Pending<T>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T>> + Send,
    {
        let (client, address) = match (address, counted_as) {
            (Ok(address), _) => (self.client(), address),
            (Err(error), Some(operation)) => return self.client().refuse(operation, error),
            (Err(error), None) => return Pending::failed(error),
        };
        let keys = [address.clone()].into();
        let work = |turn| async move {
            work(turn, address.clone()).await.map_err(|error| error.about(address))
        };
        match counted_as {
            Some(operation) => client.counted_request(operation, keys, Class::Normal, work),
            None => client.request(keys, Class::Normal, work),
        }
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store")
            .field("name", &self.name)
            .field("scope", &self.scope)
            .finish_non_exhaustive()
    }
}

pub(crate) async fn read_version(
    storage: &Storage,
    address: &Address,
    at: At,
) -> Result<Option<Version>> {
    let version = storage.query(|backend| backend.read_version(address, at)).await?;
    storage.client.meters.count_read(version.as_ref());
    match (version, at) {
        (None, At::Version(number)) => {
            Err(Error::new(ErrorKind::NotFound, format_args!("there is no version {number}")))
        }
        (version, _) => Ok(version),
    }
}
