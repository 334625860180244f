//! Runs callbacks on as few threads as keep the cores busy, and on more while those are stuck.
//!
//! Waking a thread for each callback costs about as much as a small one does.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot};

use crate::error::catch_panic;

/// How many callbacks can run, or block, at once.
pub(super) const MAX_THREADS: usize = 16;
/// If no callback has started for this long, the line gets a further thread.
const PATIENCE: Duration = Duration::from_millis(5);

pub(super) struct CallbackPool {
    runtime: Handle,
    cores: usize,
    state: Mutex<State>,
    has_a_line: Notify,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    /// How many callbacks have been taken from the line.
    started: usize,
}

impl CallbackPool {
    pub(super) fn start(runtime: &Handle) -> Arc<Self> {
        let cores =
            std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_THREADS);
        let (state, has_a_line) = Default::default();
        let pool = Arc::new(Self { runtime: runtime.clone(), cores, state, has_a_line });
        runtime.spawn(pool.clone().watch());
        pool
    }

    /// `None` if the runtime has stopped.
    pub(super) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        callback: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (tell, told) = oneshot::channel();
        {
            let mut state = self.state.lock();
            state.waiting.push_back(Box::new(move || drop(tell.send(callback()))));
            if state.threads < self.cores {
                self.add_thread(&mut state);
            } else {
                self.has_a_line.notify_one();
            }
        }
        told.await.ok()
    }

    fn add_thread(self: &Arc<Self>, state: &mut State) {
        state.threads += 1;
        let pool = self.clone();
        self.runtime.spawn_blocking(move || {
            while let Some(callback) = pool.next() {
                // Dropping what a callback has returned is the user's code too.
                let _ = catch_panic("a callback", callback);
            }
        });
    }

    fn next(&self) -> Option<Box<dyn FnOnce() + Send>> {
        let mut state = self.state.lock();
        let next = state.waiting.pop_front();
        state.started += usize::from(next.is_some());
        state.threads -= usize::from(next.is_none());
        next
    }

    async fn watch(self: Arc<Self>) {
        loop {
            self.has_a_line.notified().await;
            loop {
                let (started, waiting) = {
                    let state = self.state.lock();
                    (state.started, state.waiting.len())
                };
                if waiting == 0 {
                    break;
                }
                tokio::time::sleep(PATIENCE).await;
                let mut state = self.state.lock();
                if state.started == started && state.threads < MAX_THREADS {
                    self.add_thread(&mut state);
                }
            }
        }
    }
}
