//! The backend as one request sees it: rate-limited, and retried.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use super::{Backoff, Client, first_of};
use crate::backend::{
    Applied, Backend, Commit, Fetch, Pace, PlainEntry, RecordState, Reply, Verdict, Write,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Origin, Revision};

/// Shutdown has a deadline, so pauses are short during it.
const CLOSING_DELAY: Duration = Duration::from_millis(100);
/// Conflicts in a row after which a request gives up. Each one means that another succeeded.
const MAX_CONFLICTS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Normal,
    /// A final save or an unlock. It is never refused, skipped, rate-limited or given up.
    Essential,
    /// A renewal of the lease or a report: tried once, and not rate-limited.
    Upkeep,
}

/// Hears of each failed attempt at once, while the request goes on retrying.
pub(crate) trait FailureListener: Send + Sync {
    fn attempt_failed(&self, error: &Error);
}

pub(crate) struct Storage {
    pub(crate) client: Arc<Client>,
    pub(crate) pace: Pace,
    pub(in crate::store) origin: Origin,
    pub(crate) listener: Option<Arc<dyn FailureListener>>,
    class: Class,
}

impl Storage {
    pub(crate) fn new(client: Arc<Client>, class: Class) -> Self {
        let origin = Origin::Request(client.backend.now());
        Self { client, origin, pace: Pace::Prompt, listener: None, class }
    }

    /// When the request was made.
    pub(crate) fn made(&self) -> Time {
        let (Origin::Request(time) | Origin::Job { after: time, .. }) = self.origin;
        time
    }

    /// Makes a read-only call until it works or its attempts are spent.
    pub(crate) async fn query<'a, T>(
        &'a self,
        call: impl Fn(&'a dyn Backend) -> Reply<'a, T>,
    ) -> Result<T> {
        let mut backoff = Backoff::new(self.client.retry);
        loop {
            self.keep_to_rate().await;
            match call(&*self.client.backend).await {
                Ok(answer) => return Ok(answer),
                Err(error) => Box::pin(self.pause_after(error, &mut backoff)).await?,
            }
        }
    }

    pub(crate) async fn read(&self, address: &Address, fetch: Fetch) -> Result<RecordState> {
        let state = self.query(|backend| backend.read(address, fetch)).await?;
        self.client.meters.count_read(state.latest.as_ref());
        Ok(state)
    }

    pub(crate) async fn read_entry(&self, address: &Address) -> Result<Option<PlainEntry>> {
        self.query(|backend| backend.read_entry(address)).await
    }

    /// Commits `writes`, or returns `None` if a condition fails. Every attempt has the same id,
    /// so they apply once.
    pub(crate) async fn commit(&self, writes: Vec<Write>) -> Result<Option<Applied>> {
        let Client { backend, commit_ids, retry, meters, .. } = &*self.client;
        let booked = commit_ids.book();
        let mut commit = Commit {
            id: booked.id,
            in_doubt_since: None,
            writes,
            pace: self.pace,
            origin: self.origin,
        };
        let mut backoff = Backoff::new(*retry);
        loop {
            self.keep_to_rate().await;
            let sent = backend.now();
            let error = match backend.commit(&commit).await {
                Ok(Verdict::Applied(applied)) => {
                    meters.commits.add(1);
                    meters.bytes_written.add(commit.writes.iter().map(Write::data_len).sum());
                    return Ok(Some(applied));
                }
                Ok(Verdict::Conflict) => return Ok(None),
                Ok(Verdict::Forgotten) => {
                    return Err(Error::new(
                        ErrorKind::OutcomeUnknown,
                        "the write's reply was lost too long ago to tell whether it applied",
                    ));
                }
                Err(error) => error,
            };
            if error.kind() == ErrorKind::OutcomeUnknown {
                commit.in_doubt_since.get_or_insert(sent);
            }
            if let Err(last) = Box::pin(self.pause_after(error, &mut backoff)).await {
                // A later clean failure does not undo an earlier attempt that may have applied.
                return Err(if commit.in_doubt_since.is_some() {
                    Error::new(ErrorKind::OutcomeUnknown, last)
                } else {
                    last
                });
            }
        }
    }

    /// Commits the writes that `plan` makes for the entry's value, if it still has that value, and else
    /// plans again. Unless there are none, one of them must be to the entry itself.
    pub(crate) async fn plan_on_entry<T, Planned: Future<Output = Result<(T, Vec<Write>)>>>(
        &self,
        address: &Address,
        mut plan: impl FnMut(Option<Bytes>) -> Planned,
    ) -> Result<T> {
        let mut conflicts = Conflicts::default();
        loop {
            let old = self.read_entry(address).await?;
            let seen = old.as_ref().map_or(Revision::ABSENT, |old| old.revision);
            let (output, mut writes) = plan(old.map(|old| old.value)).await?;
            for write in writes.iter_mut().filter(|write| write.address == *address) {
                write.revision = Some(seen);
            }
            if writes.is_empty() || self.commit(writes).await?.is_some() {
                return Ok(output);
            }
            conflicts.count()?;
        }
    }

    /// The same for one of the vault's own entries, which is deleted if `change` leaves no value.
    pub(crate) async fn rewrite_entry<T, Value: Serialize>(
        &self,
        address: &Address,
        mut change: impl FnMut(Option<&[u8]>) -> Result<(T, Option<Value>)>,
    ) -> Result<T> {
        let mut plan = |old: Option<Bytes>| {
            let (output, new) = change(old.as_deref())?;
            let new =
                new.as_ref().map(rmp_serde::to_vec_named).transpose().map_err(Error::invalid)?;
            let new = new.map(Bytes::from);
            Ok((output, Vec::from_iter((new != old).then(|| Write::lasting(address.clone(), new)))))
        };
        self.plan_on_entry(address, |old| ready(plan(old))).await
    }

    /// Pauses before the next attempt, or returns `error` if there is to be none. Frequent callers
    /// box it, to keep it out of the size of their futures.
    pub(crate) async fn pause_after(&self, error: Error, backoff: &mut Backoff) -> Result<()> {
        let Client { host, .. } = &*self.client;
        let delay = backoff.next_delay(&host.random);
        let due = host.clock.after(delay);
        if let Some(listener) = &self.listener {
            listener.attempt_failed(&error);
        }
        let may_pass = matches!(
            error.kind(),
            ErrorKind::Unavailable | ErrorKind::DiskFull | ErrorKind::OutcomeUnknown
        );
        let goes_on = match self.class {
            Class::Normal => !backoff.is_spent(),
            Class::Essential => true,
            Class::Upkeep => false,
        };
        if !(may_pass && goes_on) {
            return Err(error);
        }
        self.client.meters.retries.add(1);
        tracing::debug!(%error, ?delay, "retrying a request");
        let hurry = async {
            self.client.closing().await;
            self.client.executor.sleep_in_real_time(CLOSING_DELAY).await;
        };
        first_of(host.clock.sleep_until(due), hurry).await;
        Ok(())
    }

    async fn keep_to_rate(&self) {
        let Client { rate_limit, host, .. } = &*self.client;
        if let Some(limit) = rate_limit.as_ref().filter(|_| self.class == Class::Normal) {
            first_of(host.clock.sleep_until(limit.book(&host.clock)), self.client.closing()).await;
        }
    }
}

/// Bounds a loop that starts again after each conflict.
#[derive(Default)]
pub(crate) struct Conflicts(usize);

impl Conflicts {
    pub(crate) fn count(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 < MAX_CONFLICTS {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Busy,
            format_args!("other writers came first {MAX_CONFLICTS} times in a row"),
        ))
    }
}
