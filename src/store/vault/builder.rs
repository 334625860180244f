//! A vault's settings.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{Ending, Running, Vault};
use crate::backend::faulty::FaultyBackend;
use crate::backend::{Backend, IfMissing, Location, OpenOptions, Role};
use crate::error::{Error, Result};
use crate::host::{Clock, Host};
use crate::store::locks::Lease;
use crate::store::requests::{Client, ClientParts, Executor, Inbox, Queues, RateLimit, Retry};
use crate::value::Limits;

/// Settings for opening a [`Vault`].
#[derive(Clone, Debug)]
#[must_use]
pub struct VaultBuilder {
    server_name: String,
    limits: Limits,
    retry: Retry,
    queue_limit: usize,
    rate_limit: Option<u32>,
    lease_expiry: Duration,
    storage: OpenOptions,
}

impl Default for VaultBuilder {
    fn default() -> Self {
        Self {
            server_name: format!("process {}", std::process::id()),
            limits: Limits::default(),
            retry: Retry::default(),
            queue_limit: 1 << 16,
            rate_limit: None,
            lease_expiry: Duration::from_secs(30),
            storage: OpenOptions::default(),
        }
    }
}

impl VaultBuilder {
    /// The name by which others see this vault's locks. Default: `process <pid>`.
    pub fn server_name(self, name: impl Into<String>) -> Self {
        Self { server_name: name.into(), ..self }
    }

    /// The largest values, names and metadata to accept.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// How failed requests are tried again.
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// Requests that one key's queue holds before it answers `Busy`. Default 65,536.
    pub fn queue_limit(self, requests: usize) -> Self {
        Self { queue_limit: requests, ..self }
    }

    /// Spaces this vault's reads and commits evenly, at most this many a second. An update is one
    /// of each, which those that wait for one key share. Final saves, unlocks, the lease and shutdown
    /// are exempt. Default: no limit.
    pub fn rate_limit(self, per_second: u32) -> Self {
        Self { rate_limit: Some(per_second), ..self }
    }

    /// How long after this vault falls silent others may take its locks. Default 30 s, at least 1 s.
    pub fn lease_expiry(self, expiry: Duration) -> Self {
        Self { lease_expiry: expiry, ..self }
    }

    /// The most memory to use for recently used values, an eighth of it for earlier versions. Default 256 MiB.
    pub fn cache_bytes(mut self, cache_bytes: u64) -> Self {
        self.storage.settings.cache_bytes = cache_bytes;
        self
    }

    /// How this process shares a directory with others. PostgreSQL ignores it. Default [`Role::Any`].
    pub fn role(mut self, role: Role) -> Self {
        self.storage.role = role;
        self
    }

    /// As [`Vault::open`].
    pub fn open(self, location: impl Into<Location>) -> Result<Vault> {
        self.open_at(&location.into(), IfMissing::Create)
    }

    /// As [`Vault::open`], but `NotFound` if there is no vault yet.
    pub fn open_existing(self, location: impl Into<Location>) -> Result<Vault> {
        self.open_at(&location.into(), IfMissing::Fail)
    }

    /// For a salvage to finish its copy, which nobody else can open yet.
    pub(crate) fn open_incomplete_copy(mut self, directory: &Path) -> Result<Vault> {
        self.storage.settings.opens_incomplete_copy = true;
        self.role(Role::Sole).open_existing(directory)
    }

    /// Opens a vault on a test backend, and on its clock.
    pub fn open_on(self, backend: &FaultyBackend) -> Result<Vault> {
        self.start(Host::new(backend.clock.clone()), |_| Ok(Arc::new(backend.clone())))
    }

    fn open_at(self, location: &Location, if_missing: IfMissing) -> Result<Vault> {
        let options = self.storage;
        let connect = |host: &_| location.open(if_missing, options, host);
        let vault = self.start(Host::new(Clock::system()), connect)?;
        // Not on a test backend, where the looks would use up the faults that a test has injected.
        vault.running().start_reporting();
        Ok(vault)
    }

    /// Checks the settings first, so that bad ones create nothing.
    fn start(
        self,
        host: Host,
        connect: impl FnOnce(&Host) -> Result<Arc<dyn Backend>>,
    ) -> Result<Vault> {
        let parts = self.into_parts(&host)?;
        Ok(Vault::new(Running::start(connect(&host)?, host, parts)?))
    }

    /// Returns what the caller must run in place of the vault's threads.
    pub(crate) fn open_simulated(
        self,
        backend: &FaultyBackend,
        host: Host,
    ) -> Result<(Vault, Inbox, BoxFuture<'static, Ending>)> {
        let (parts, (executor, inbox)) =
            (self.into_parts(&host)?, Executor::simulated(host.clock.clone()));
        let (running, ending) = Running::without_a_thread(Client::new(
            Arc::new(backend.clone()),
            host,
            executor,
            parts,
        ));
        Ok((Vault::new(running), inbox, ending))
    }

    fn into_parts(self, host: &Host) -> Result<ClientParts> {
        self.limits.check_settings()?;
        Limits::default().check_name("the server name", &self.server_name)?;
        if self.retry.attempts == 0 || self.queue_limit == 0 || self.rate_limit == Some(0) {
            return Err(Error::invalid(
                "the retry attempts, the queue limit and the rate limit must be at least 1",
            ));
        }
        if self.lease_expiry < Duration::from_secs(1) {
            return Err(Error::invalid("the lease expiry must be at least 1 s"));
        }
        Ok(ClientParts {
            limits: self.limits,
            retry: self.retry,
            queues: Queues::new(self.queue_limit),
            lease: Lease::new(host.random.id(), self.server_name, self.lease_expiry),
            rate_limit: self.rate_limit.and_then(NonZeroU32::new).map(RateLimit::per_second),
        })
    }
}
