//! The handle through which a lock's holder uses its key.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::lease::warning_time;
use super::{Access, Acquired, LockOptions, acquire, release_soon};
use crate::backend::{Fetch, NewVersion, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Annotations, Cause, Lock, LockChange};
use crate::store::data_store::decode;
use crate::store::metrics::Operation;
use crate::store::requests::{Class, Client, Pending, Stopped, Turn, first_of};
use crate::store::transform::{Target, run_one, updating};
use crate::store::{Draft, Entry, Record, Store, Transformed};
use crate::value::Document;

/// The sole right to use one key, until it is released, lapses and is taken, or is taken by force.
/// After that every call fails with `LockLost`, even if the taker has let go.
///
/// Every call also refreshes the lock. Dropping the handle unlocks, after the calls already made.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// # let chests = playervault::Vault::open(&directory)?.store("Chests")?;
/// let (lock, gold) = chests.lock::<u64>("spawn").wait()?;
/// lock.set(&(gold.unwrap_or(0) + 5)).wait()?;
/// lock.unlock_with(&9).wait()?;
/// assert_eq!(chests.get("spawn").wait()?, Some(9));
/// # Ok::<(), playervault::Error>(())
/// ```
pub struct SessionLock {
    held: Arc<Held>,
    unlock_on_drop: bool,
}

struct Held {
    client: Arc<Client>,
    address: Address,
    stamp: Annotations,
    lock: Lock,
    expiry: Option<Duration>,
    /// The uptime of the last refresh, or `None` once the handle is gone.
    refreshed: watch::Sender<Option<Duration>>,
}

impl Store {
    /// Locks `key` and reads it in one step, waiting while another holds it.
    ///
    /// # Errors
    /// `SessionLocked` if the other does not let go in time. `WrongType` if the value does not fit
    /// `T`, and then no lock is left behind.
    pub fn lock<T: DeserializeOwned + Send + 'static>(
        &self,
        key: &str,
    ) -> Pending<(SessionLock, Option<T>)> {
        self.lock_with(key, LockOptions::default())
    }

    /// As [`lock`](Self::lock), with a choice of wait, expiry and force.
    pub fn lock_with<T: DeserializeOwned + Send + 'static>(
        &self,
        key: &str,
        options: LockOptions,
    ) -> Pending<(SessionLock, Option<T>)> {
        let stamp = self.stamp(Cause::Write);
        self.counted_on_key(Operation::Lock, key, move |mut turn, address| async move {
            let Acquired { lock, since, accepted, .. } =
                acquire(&mut turn, &address, options, decode, std::future::pending()).await?;
            let (client, refreshed) = (turn.client.clone(), watch::Sender::new(Some(since)));
            let held =
                Arc::new(Held { client, address, stamp, lock, expiry: options.expiry, refreshed });
            if held.expiry.is_some() {
                turn.client.executor.spawn_background(held.clone().log_warnings());
            }
            Ok((SessionLock { held, unlock_on_drop: true }, accepted))
        })
    }
}

impl SessionLock {
    /// The locked key.
    pub fn key(&self) -> &str {
        self.held.address.key()
    }

    /// As [`Store::get`].
    pub fn get<T: DeserializeOwned + Send + 'static>(&self) -> Pending<Option<T>> {
        self.read_as(Fetch::WithValue, decode)
    }

    /// The current version undecoded, with its info.
    pub fn read(&self) -> Pending<Option<Record>> {
        self.read_as(Fetch::WithValue, |version| Ok(Record::of(version)))
    }

    /// Checks that the lock is still held, and starts its expiry afresh.
    pub fn refresh(&self) -> Pending<()> {
        self.read_as(Fetch::InfoOnly, |_| Ok(()))
    }

    /// As [`Store::set`].
    pub fn set<T: Serialize + ?Sized>(&self, value: &T) -> Pending<u64> {
        self.put(self.held.encode(value))
    }

    /// As [`Store::write`].
    pub fn write(&self, draft: Draft) -> Pending<u64> {
        self.put(self.held.check(draft))
    }

    /// As [`Store::update`].
    pub fn update<T>(
        &self,
        change: impl FnMut(Option<T>) -> Option<T> + Send + 'static,
    ) -> Pending<Option<T>>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
    {
        self.using(Operation::Update, |turn, target| async move {
            Ok(run_one(&turn, target, updating(change)).await?.output)
        })
    }

    /// As [`Store::transform`].
    pub fn transform<R, E>(
        &self,
        mut change: impl FnMut(&mut Entry) -> Result<R, E> + Send + 'static,
    ) -> Pending<Transformed<R>, E>
    where
        R: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let change = move |entry: &mut _| change(entry).map_err(Stopped::ByTheCaller);
        self.using(
            Operation::Update,
            |turn, target| async move { run_one(&turn, target, change).await },
        )
    }

    /// Lets go of the key. It is retried until it works or the vault shuts down.
    pub fn unlock(self) -> Pending<()> {
        self.finish(|turn, access, address| async move {
            access.overwrite(&turn, &address, None).await.map(drop)
        })
    }

    /// Writes `value` and lets go of the key in one commit, and returns the new version's number.
    /// It is retried until it works or the vault shuts down. A value that cannot be stored is
    /// refused, and the key is unlocked as it was.
    pub fn unlock_with<T: Serialize + ?Sized>(self, value: &T) -> Pending<u64> {
        match self.held.encode(value) {
            Ok(version) => self.finish(|turn, access, address| async move {
                access.put(&turn, &address, version.into()).await
            }),
            Err(error) => Pending::failed(error),
        }
    }

    /// Completes when a fifth is left of the lock's own expiry or of the vault's lease: the moment
    /// to refresh, or to stop relying on the key. Fails with `Closed` once the lock is let go
    /// or the vault shuts down.
    pub fn expiry_warning(&self) -> Pending<()> {
        let held = self.held.clone();
        self.held.client.executor.spawn(async move { held.close_to_lapsing().await })
    }

    fn read_as<T: Send + 'static>(
        &self,
        fetch: Fetch,
        present: fn(Option<Version>) -> Result<T>,
    ) -> Pending<T> {
        let has_expiry = self.held.expiry.is_some();
        self.using(Operation::Get, move |turn, Target { address, access, .. }| async move {
            let read = async {
                if has_expiry {
                    access.overwrite(&turn, &address, None).await?;
                }
                present(access.read(&turn, &address, fetch).await?.latest)
            };
            read.await.map_err(|error| turn.name_keys(error).into())
        })
    }

    fn put(&self, version: Result<NewVersion>) -> Pending<u64> {
        match version {
            Ok(version) => {
                self.using(Operation::Set, |turn, Target { address, access, .. }| async move {
                    access
                        .put(&turn, &address, version.into())
                        .await
                        .map_err(|error| turn.name_keys(error).into())
                })
            }
            Err(error) => Pending::failed(error),
        }
    }

    /// Queues `work` with an access that refreshes the lock.
    fn using<T, E, Work>(
        &self,
        operation: Operation,
        work: impl FnOnce(Turn, Target) -> Work + Send + 'static,
    ) -> Pending<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
        Work: Future<Output = Result<T, Stopped<E>>> + Send,
    {
        let held = self.held.clone();
        let keys = [held.address.clone()].into();
        self.held.client.counted_request_for_caller(
            operation,
            keys,
            Class::Normal,
            |turn| async move {
                let Held { client, address, stamp, lock, expiry, refreshed } = &*held;
                let since = client.host.clock.uptime();
                let extended =
                    |expiry| Lock { deadline: Some(client.backend.now() + expiry), ..lock.clone() };
                let then = expiry
                    .map_or(LockChange::Keep, |expiry| LockChange::Set(Box::new(extended(expiry))));
                let access = Access::Holder { id: lock.id, then };
                let done = work(
                    turn,
                    Target {
                        address: address.clone(),
                        access,
                        stamp: stamp.clone(),
                        fetch: Fetch::WithValue,
                    },
                )
                .await?;
                refreshed.send_if_modified(|last| {
                    last.as_mut().map(|last| *last = since.max(*last)).is_some()
                });
                Ok(done)
            },
        )
    }

    /// Queues `work` with an access that unlocks.
    fn finish<T: Send + 'static, Work>(
        mut self,
        work: impl FnOnce(Turn, Access, Address) -> Work + Send + 'static,
    ) -> Pending<T>
    where
        Work: Future<Output = Result<T>> + Send,
    {
        self.unlock_on_drop = false;
        let held = self.held.clone();
        self.held.client.request(
            [held.address.clone()].into(),
            Class::Essential,
            |turn| async move {
                let access = Access::Holder { id: held.lock.id, then: LockChange::Clear };
                work(turn, access, held.address.clone())
                    .await
                    .map_err(|error| error.about(&held.address))
            },
        )
    }
}

impl Held {
    fn encode<T: Serialize + ?Sized>(&self, value: &T) -> Result<NewVersion> {
        let value = Document::encode_at("", value, &self.client.limits)
            .map_err(|error| error.about(&self.address))?;
        self.check(Draft::new(value))
    }

    fn check(&self, draft: Draft) -> Result<NewVersion> {
        draft
            .check(&self.client.limits, self.stamp.clone())
            .map_err(|error| error.about(&self.address))
    }

    async fn close_to_lapsing(&self) -> Result<()> {
        let Client { host, lease, .. } = &*self.client;
        let mut refreshes = self.refreshed.subscribe();
        loop {
            let refreshed = refreshes.borrow_and_update().filter(|_| !self.client.is_closing());
            let refreshed = refreshed.ok_or_else(|| {
                Error::new(ErrorKind::Closed, "the lock was let go").about(&self.address)
            })?;
            let due = self
                .expiry
                .map_or(Duration::MAX, |expiry| warning_time(refreshed, expiry))
                .min(lease.warning_time());
            if host.clock.uptime() >= due {
                return Ok(());
            }
            let changed =
                first_of(async { drop(refreshes.changed().await) }, self.client.closing());
            first_of(host.clock.sleep_until(due), changed).await;
        }
    }

    async fn log_warnings(self: Arc<Self>) {
        while self.close_to_lapsing().await.is_ok() {
            tracing::warn!(key = %self.address, "a lock is about to lapse; refresh it or let it go");
            let _ = self.refreshed.subscribe().changed().await;
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        let Held { client, address, lock, refreshed, .. } = &*self.held;
        refreshed.send_replace(None);
        if self.unlock_on_drop {
            release_soon(client, address, lock.id);
        }
    }
}

impl std::fmt::Debug for SessionLock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SessionLock({})", self.held.address)
    }
}
