//! The result of a request that is already under way.

use std::pin::Pin;
use std::task::{Context, Poll};

// Not tokio's channel, which can stall when it is blocked on inside a tokio task.
use futures_channel::oneshot;

use super::callbacks::in_callback;
use crate::error::{Error, ErrorKind};

/// A request that was queued when it was made. Await it, [`wait`](Self::wait) for it, or
/// [`try_take`](Self::try_take) it from a tick loop. It works with any async runtime, or none.
///
/// Dropping it cancels nothing.
#[derive(Debug)]
#[must_use = "the request runs anyway, but its error would go unnoticed; use `drop` to say so"]
pub struct Pending<T, E = Error>(Option<oneshot::Receiver<Result<T, E>>>);

/// The other end of a [`Pending`].
pub(crate) struct Promise<T, E>(oneshot::Sender<Result<T, E>>);

impl<T, E> Promise<T, E> {
    pub(crate) fn keep(self, outcome: Result<T, E>) {
        // Nobody has to be waiting.
        let _ = self.0.send(outcome);
    }
}

impl<T, E: From<Error>> Pending<T, E> {
    pub(crate) fn promised() -> (Promise<T, E>, Self) {
        let (sender, receiver) = oneshot::channel();
        (Promise(sender), Self(Some(receiver)))
    }

    pub(crate) fn ready(outcome: Result<T, E>) -> Self {
        let (promise, pending) = Self::promised();
        promise.keep(outcome);
        pending
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self::ready(Err(error.into()))
    }

    /// Blocks this thread until the request is done.
    ///
    /// # Errors
    /// The request's own, or `InvalidInput` inside one of this library's callbacks, where waiting
    /// could deadlock. The request still runs.
    pub fn wait(self) -> Result<T, E> {
        pollster::block_on(self)
    }

    /// The result if the request is done, without waiting. It is given once; later calls
    /// return `None`.
    pub fn try_take(&mut self) -> Option<Result<T, E>> {
        let outcome = self.0.as_mut()?.try_recv().unwrap_or_else(|_| Some(Err(cut_short())))?;
        self.0 = None;
        Some(outcome)
    }
}

fn cut_short<E: From<Error>>() -> E {
    Error::new(ErrorKind::OutcomeUnknown, "the vault shut down before the request finished").into()
}

impl<T, E: From<Error>> Future for Pending<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let misuse = |message| Poll::Ready(Err(Error::invalid(message).into()));
        let Some(receiver) = &mut self.0 else {
            return misuse("the result has already been taken");
        };
        if in_callback() {
            return misuse("a request cannot be waited for inside a playervault callback");
        }
        let outcome = std::task::ready!(Pin::new(receiver).poll(context));
        self.0 = None;
        Poll::Ready(outcome.unwrap_or_else(|_| Err(cut_short())))
    }
}
