//! The thread on which a backend's sockets and timers run, so that any thread can await its replies.

use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::error::{Error, ErrorKind, Result};

pub(super) struct IoThread {
    runtime: Handle,
    /// Dropping the sender stops the thread.
    running: Mutex<Option<(oneshot::Sender<()>, JoinHandle<()>)>>,
}

impl IoThread {
    pub(super) fn start(name: &str) -> Result<Self> {
        let ((stop, stopped), (started, start)) = (oneshot::channel(), std::sync::mpsc::channel());
        // The runtime is made and dropped on its own thread, as the caller may be inside another.
        let run = move || match Builder::new_current_thread().enable_all().build() {
            Err(error) => drop(started.send(Err(error))),
            Ok(runtime) => {
                drop(started.send(Ok(runtime.handle().clone())));
                let _ = runtime.block_on(stopped);
                runtime.shutdown_background();
            }
        };
        let failed = |error| {
            Error::new(ErrorKind::Unavailable, format_args!("cannot start a thread: {error}"))
        };
        let thread = thread::Builder::new().name(name.into()).spawn(run).map_err(failed)?;
        let runtime = start.recv().map_err(std::io::Error::other).flatten().map_err(failed)?;
        Ok(Self { runtime, running: Mutex::new(Some((stop, thread))) })
    }

    /// Starts `task`, which runs to its end whether or not the result is awaited.
    pub(super) fn run<T: Send + 'static, Task>(
        &self,
        task: Task,
    ) -> impl Future<Output = Result<T>> + use<T, Task>
    where
        Task: Future<Output = Result<T>> + Send + 'static,
    {
        let task = self.runtime.spawn(task);
        async { task.await.map_err(|_| super::closed())? }
    }

    /// Starts a task that stops with the thread.
    #[cfg(feature = "postgres")]
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Drops every task, and waits for that.
    pub(super) fn stop(&self) {
        let mut running = self.running.lock();
        if let Some((stop, thread)) = running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Drop for IoThread {
    fn drop(&mut self) {
        self.stop();
    }
}
