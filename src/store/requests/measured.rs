//! Requests that count in the vault's metrics: those that a game makes, and not the steps of a job.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};

use super::{Class, Client, Keys, Pending, Ticket, Turn};
use crate::error::{Error, ErrorKind, Result};
use crate::store::metrics::{Operation, Stopwatch};

/// Keeps the vault's errors apart from a callback's own until they have been counted.
pub(crate) enum Stopped<E> {
    ByTheVault(Error),
    ByTheCaller(E),
}

impl<E> From<Error> for Stopped<E> {
    fn from(error: Error) -> Self {
        Self::ByTheVault(error)
    }
}

impl<E: From<Error> + 'static> Stopped<E> {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::ByTheVault(error) => error.kind(),
            Self::ByTheCaller(own) => {
                (own as &dyn Any).downcast_ref().map_or(ErrorKind::Rejected, Error::kind)
            }
        }
    }

    fn into_error(self) -> E {
        match self {
            Self::ByTheVault(error) => error.into(),
            Self::ByTheCaller(own) => own,
        }
    }
}

impl Client {
    pub(crate) fn stopwatch(&self, operation: Operation) -> Stopwatch {
        Stopwatch { operation, started: self.host.clock.uptime() }
    }

    /// Counts a request as over.
    pub(crate) fn stop(&self, stopwatch: Stopwatch, failure: Option<ErrorKind>) {
        let took = self.host.clock.uptime().saturating_sub(stopwatch.started);
        self.meters.count(stopwatch.operation, took, failure);
    }

    /// Counts a request that never got into its queue.
    pub(crate) fn refuse<T, E: From<Error>>(&self, what: Operation, why: Error) -> Pending<T, E> {
        self.meters.count(what, Duration::ZERO, Some(why.kind()));
        Pending::failed(why)
    }

    /// Times `task` from this call on.
    pub(crate) fn measure<T, Task: Future<Output = Result<T>>>(
        self: &Arc<Self>,
        operation: Operation,
        task: Task,
    ) -> impl Future<Output = Result<T>> + use<T, Task> {
        let (client, stopwatch) = (self.clone(), self.stopwatch(operation));
        task.inspect(move |outcome| client.stop(stopwatch, outcome.as_ref().err().map(Error::kind)))
    }

    /// As [`request`](Self::request), and counted.
    pub(crate) fn counted_request<T: Send + 'static, Work: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        operation: Operation,
        keys: Keys,
        class: Class,
        work: impl FnOnce(Turn) -> Work + Send + 'static,
    ) -> Pending<T> {
        self.counted_request_for_caller(operation, keys, class, |turn| work(turn).err_into())
    }

    /// The same for work that can also end with an error of the caller's.
    pub(crate) fn counted_request_for_caller<T, E, Work>(
        self: &Arc<Self>,
        operation: Operation,
        keys: Keys,
        class: Class,
        work: impl FnOnce(Turn) -> Work + Send + 'static,
    ) -> Pending<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
        Work: Future<Output = Result<T, Stopped<E>>> + Send,
    {
        let ticket = match Ticket::take(self, keys, class) {
            Ok(ticket) => ticket,
            Err(refused) => return self.refuse(operation, refused),
        };
        let (client, stopwatch) = (self.clone(), self.stopwatch(operation));
        self.executor.spawn(async move {
            let outcome = match ticket.turn().await {
                Ok(turn) => Box::pin(work(turn)).await,
                Err(skipped) => Err(skipped.into()),
            };
            client.stop(stopwatch, outcome.as_ref().err().map(Stopped::kind));
            outcome.map_err(Stopped::into_error)
        })
    }
}
