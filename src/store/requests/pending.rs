//! The result of a request that is already under way.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

use super::callbacks::in_callback;
use crate::error::{Error, ErrorKind};

/// A request that was queued when it was made. Await it, [`wait`](Self::wait) for it, or
/// [`try_take`](Self::try_take) it from a tick loop. It works with any async runtime, or none.
///
/// Dropping it cancels nothing.
#[must_use = "the request runs anyway, but its error would go unnoticed; use `drop` to say so"]
pub struct Pending<T, E = Error>(Option<Arc<Mutex<Slot<T, E>>>>);

/// The other end of a [`Pending`]. The waiter is woken when this is dropped, which lets the
/// results of a whole group be filled in before their caller wakes for the first.
pub(crate) struct Promise<T, E>(Arc<Mutex<Slot<T, E>>>);

struct Slot<T, E> {
    outcome: Option<Outcome<T, E>>,
    /// Nothing more will come.
    abandoned: bool,
    waiter: Option<Waker>,
}

pub(super) enum Outcome<T, E> {
    Ready(Result<T, E>),
    /// Whoever takes it runs this first, as with decoding a value.
    Unfinished(Box<dyn FnOnce() -> Result<T, E> + Send>),
}

impl<T, E> Promise<T, E> {
    /// Makes the outcome available, and returns whether anyone has to be woken for it.
    pub(super) fn fill(&self, outcome: Outcome<T, E>) -> bool {
        let mut slot = self.0.lock();
        slot.outcome = Some(outcome);
        slot.waiter.is_some()
    }

    pub(crate) fn keep(self, outcome: Result<T, E>) {
        self.fill(Outcome::Ready(outcome));
    }
}

impl<T, E> Drop for Promise<T, E> {
    fn drop(&mut self) {
        let mut slot = self.0.lock();
        slot.abandoned = true;
        let waiter = slot.waiter.take();
        drop(slot);
        waiter.into_iter().for_each(Waker::wake);
    }
}

impl<T, E: From<Error>> Pending<T, E> {
    pub(crate) fn promised() -> (Promise<T, E>, Self) {
        let slot = Arc::new(Mutex::new(Slot { outcome: None, abandoned: false, waiter: None }));
        (Promise(slot.clone()), Self(Some(slot)))
    }

    pub(crate) fn ready(outcome: Result<T, E>) -> Self {
        let (promise, pending) = Self::promised();
        promise.keep(outcome);
        pending
    }

    /// Whoever takes the result runs `finish` for it.
    pub(crate) fn unfinished(finish: impl FnOnce() -> Result<T, E> + Send + 'static) -> Self {
        let (promise, pending) = Self::promised();
        promise.fill(Outcome::Unfinished(Box::new(finish)));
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
        self.take_or_wait(None)
    }

    fn take_or_wait(&mut self, waiter: Option<&Waker>) -> Option<Result<T, E>> {
        let mut slot = self.0.as_ref()?.lock();
        if slot.outcome.is_none() && !slot.abandoned {
            if let Some(waiter) = waiter {
                slot.waiter = Some(waiter.clone());
            }
            return None;
        }
        let outcome = slot.outcome.take();
        drop(slot);
        self.0 = None;
        let message = "the vault shut down before the request finished";
        Some(match outcome {
            Some(Outcome::Ready(result)) => result,
            Some(Outcome::Unfinished(finish)) => finish(),
            None => Err(Error::new(ErrorKind::OutcomeUnknown, message).into()),
        })
    }
}

impl<T, E: From<Error>> Future for Pending<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let misuse = |message| Poll::Ready(Err(Error::invalid(message).into()));
        if self.0.is_none() {
            return misuse("the result has already been taken");
        }
        if in_callback() {
            return misuse("a request cannot be waited for inside a playervault callback");
        }
        self.take_or_wait(Some(context.waker())).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T, E> std::fmt::Debug for Pending<T, E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::task::Wake;

    use super::*;

    #[derive(Default)]
    struct Woken(AtomicBool);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    #[test]
    fn a_look_with_try_take_leaves_the_waiting_task_to_be_woken() {
        let (promise, mut pending) = Pending::<u8>::promised();
        let woken = Arc::new(Woken::default());
        let waker = Waker::from(woken.clone());
        assert!(Pin::new(&mut pending).poll(&mut Context::from_waker(&waker)).is_pending());
        assert!(pending.try_take().is_none());
        promise.keep(Ok(1));
        assert!(woken.0.load(Ordering::Relaxed));
    }
}
