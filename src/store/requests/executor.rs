//! Where tasks and callbacks run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Notify, mpsc};

use super::Pending;
use super::callback_pool::{CallbackPool, MAX_THREADS};
use super::callbacks::{adopt_thread, run_callback};
use super::dispatcher::{Inbox, Job, after_ready_requests, dispatch};
use super::pending::Outcome;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Clock;

pub(crate) struct Executor {
    driver: Driver,
    /// Bounded by the limits of the queues.
    jobs: mpsc::UnboundedSender<Job>,
    unfinished: Arc<Unfinished>,
    stopped: AtomicBool,
}

enum Driver {
    Runtime(Arc<CallbackPool>),
    /// A simulation takes the jobs, and runs them on its own thread and clock.
    Simulation(Clock),
}

#[derive(Default)]
struct Unfinished {
    count: AtomicUsize,
    none_left: Notify,
}

/// Counts one task as unfinished until it is dropped.
struct Counted(Arc<Unfinished>);

impl Drop for Counted {
    fn drop(&mut self) {
        if self.0.count.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.0.none_left.notify_waiters();
        }
    }
}

fn shut_down() -> Error {
    Error::new(ErrorKind::Closed, "the vault has shut down")
}

impl Executor {
    /// An executor, and the runtime that the calling thread must now drive for it.
    pub(crate) fn on_this_thread() -> std::io::Result<(Self, Runtime)> {
        adopt_thread();
        let runtime = Builder::new_current_thread()
            .enable_time()
            .max_blocking_threads(MAX_THREADS)
            .thread_name("playervault-callback")
            .on_thread_start(adopt_thread)
            .build()?;
        let (executor, inbox) = Self::new(Driver::Runtime(CallbackPool::start(runtime.handle())));
        runtime.spawn(dispatch(inbox));
        Ok((executor, runtime))
    }

    /// An executor, and the jobs that the caller must now run for it.
    pub(crate) fn simulated(clock: Clock) -> (Self, Inbox) {
        Self::new(Driver::Simulation(clock))
    }

    fn new(driver: Driver) -> (Self, Inbox) {
        let (jobs, inbox) = mpsc::unbounded_channel();
        let (unfinished, stopped) = Default::default();
        (Self { driver, jobs, unfinished, stopped }, inbox)
    }

    /// A wait that ends even if a test's clock stands still.
    pub(crate) async fn sleep_in_real_time(&self, time: Duration) {
        match &self.driver {
            Driver::Runtime(_) => tokio::time::sleep(time).await,
            Driver::Simulation(clock) => clock.sleep_until(clock.after(time)).await,
        }
    }

    /// Records that no task will run any more.
    pub(crate) fn note_stopped(&self) {
        self.stopped.store(true, Ordering::Release);
    }

    /// Starts a task that shutdown waits for.
    pub(crate) fn spawn<T, E>(
        &self,
        task: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Pending<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.spawn_for(task.map(Outcome::Ready))
    }

    /// The same for a task that leaves its last step to the thread which takes the result.
    pub(crate) fn spawn_and_leave<
        T: Send + 'static,
        Finish: FnOnce() -> Result<T> + Send + 'static,
    >(
        &self,
        task: impl Future<Output = Result<Finish>> + Send + 'static,
    ) -> Pending<T> {
        self.spawn_for(task.map(|outcome| match outcome {
            Ok(finish) => Outcome::Unfinished(Box::new(finish)),
            Err(error) => Outcome::Ready(Err(error)),
        }))
    }

    fn spawn_for<T, E>(
        &self,
        task: impl Future<Output = Outcome<T, E>> + Send + 'static,
    ) -> Pending<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        if self.stopped.load(Ordering::Acquire) {
            return Pending::failed(shut_down());
        }
        let (promise, pending) = Pending::promised();
        self.unfinished.count.fetch_add(1, Ordering::AcqRel);
        let counted = Counted(self.unfinished.clone());
        // An async block around `task` would be twice its size.
        self.spawn_background(task.then(|outcome| async move {
            if promise.fill(outcome) {
                // Lets the rest of the group finish, so that the caller wakes once and not for each.
                after_ready_requests().await;
            }
            drop((promise, counted));
        }));
        pending
    }

    /// Starts a task that simply stops with the vault.
    pub(crate) fn spawn_background(&self, task: impl Future<Output = ()> + Send + 'static) {
        // If the runtime has stopped, the task is dropped, and with it any promise that it held.
        let _ = self.jobs.send(Box::pin(task));
    }

    /// Runs user code on a thread of its own, so that it cannot hold up leases or other keys.
    pub(crate) async fn callback<T: Send + 'static>(
        &self,
        what: &'static str,
        callback: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let Driver::Runtime(pool) = &self.driver else {
            // Others can run before and after it, as they could beside a thread.
            after_ready_requests().await;
            let outcome = run_callback(what, callback);
            after_ready_requests().await;
            return outcome;
        };
        pool.run(move || run_callback(what, callback)).await.ok_or_else(shut_down)?
    }

    pub(crate) fn unfinished(&self) -> usize {
        self.unfinished.count.load(Ordering::Acquire)
    }

    pub(crate) async fn all_finished(&self) {
        loop {
            let none_left = self.unfinished.none_left.notified();
            if self.unfinished() == 0 {
                return;
            }
            none_left.await;
        }
    }
}
