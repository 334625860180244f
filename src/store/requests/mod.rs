//! How a request gets to the backend: queued by key, run on the vault's thread, retried.

mod callback_pool;
mod callbacks;
mod commit_ids;
mod dispatcher;
mod executor;
mod lists;
mod measured;
mod pending;
mod queues;
mod rate_limit;
mod retry;
mod rider;
mod storage;
mod turn;
mod walk;

pub(crate) use callbacks::{in_callback, run_callback};
pub(crate) use dispatcher::{Inbox, Job};
pub(crate) use executor::Executor;
pub(crate) use measured::Stopped;
pub use pending::Pending;
pub(crate) use pending::Promise;
pub(crate) use queues::{Keys, Queues};
pub(crate) use rate_limit::RateLimit;
pub(crate) use retry::Backoff;
pub use retry::Retry;
pub(super) use rider::{Rider, Update};
pub(crate) use storage::{Class, Conflicts, FailureListener, Storage};
pub(crate) use turn::{Ticket, Turn};
pub(crate) use walk::{EntryScan, Walk};

use std::sync::Arc;

use tokio::sync::watch;

use self::commit_ids::CommitIds;
use super::locks::{Lease, Mailbox};
use super::metrics::{Meters, Reporter};
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::value::Limits;

/// One open vault's connection to its backend. Every handle and task shares it.
pub(crate) struct Client {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) host: Host,
    pub(crate) limits: Limits,
    pub(crate) retry: Retry,
    pub(crate) executor: Executor,
    pub(crate) queues: Queues,
    pub(crate) lease: Lease,
    pub(crate) mailbox: Mailbox,
    pub(crate) meters: Meters,
    pub(super) reporter: Reporter,
    rate_limit: Option<RateLimit>,
    commit_ids: CommitIds,
    closing: watch::Sender<bool>,
}

/// The settings of a client.
pub(crate) struct ClientParts {
    pub(crate) limits: Limits,
    pub(crate) retry: Retry,
    pub(crate) queues: Queues,
    pub(crate) lease: Lease,
    pub(crate) rate_limit: Option<RateLimit>,
}

impl Client {
    pub(crate) fn new(
        backend: Arc<dyn Backend>,
        host: Host,
        executor: Executor,
        parts: ClientParts,
    ) -> Self {
        let ClientParts { limits, retry, queues, lease, rate_limit } = parts;
        let (commit_ids, closing) = (CommitIds::new(host.random.id()), watch::Sender::new(false));
        Self {
            backend,
            host,
            limits,
            retry,
            executor,
            queues,
            lease,
            mailbox: Mailbox::default(),
            meters: Meters::default(),
            reporter: Reporter::default(),
            rate_limit,
            commit_ids,
            closing,
        }
    }

    /// Joins the queues of `keys` now, and runs `work` when its turn comes.
    pub(crate) fn request<T, E, Work>(
        self: &Arc<Self>,
        keys: Keys,
        class: Class,
        work: impl FnOnce(Turn) -> Work + Send + 'static,
    ) -> Pending<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
        Work: Future<Output = Result<T, E>> + Send,
    {
        match Ticket::take(self, keys, class) {
            // The work's large future is made on the vault's thread, so that little crosses over.
            Ok(ticket) => {
                self.executor.spawn(async move { Box::pin(work(ticket.turn().await?)).await })
            }
            Err(refused) => Pending::failed(refused),
        }
    }

    /// From now on only essential requests are taken.
    pub(crate) fn begin_closing(&self) {
        self.closing.send_replace(true);
    }

    pub(crate) fn is_closing(&self) -> bool {
        *self.closing.borrow()
    }

    pub(crate) async fn closing(&self) {
        // This holds the sender, so the wait cannot fail.
        let _ = self.closing.subscribe().wait_for(|closing| *closing).await;
    }
}

/// Waits until either is done. Both are boxed, to keep rarely taken waits out of the size of
/// every request's future.
pub(crate) fn first_of(
    a: impl Future<Output = ()>,
    b: impl Future<Output = ()>,
) -> impl Future<Output = ()> {
    use futures_util::FutureExt;
    futures_util::future::select(Box::pin(a), Box::pin(b)).map(drop)
}
