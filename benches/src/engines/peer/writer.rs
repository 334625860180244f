//! Group commit: one thread stores everything that is waiting, with one sync.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::{Put, Store};
use crate::measure::Ticket;

pub struct Writer<S> {
    queue: Sender<Request<Put>>,
    thread: JoinHandle<S>,
    queued: Cell<u64>,
    stored: Arc<AtomicU64>,
}

pub struct Request<T> {
    pub save: T,
    pub done: SyncSender<Result<()>>,
}

impl<T> Request<T> {
    pub fn send(queue: &Sender<Self>, save: T) -> Ack {
        let (done, ack) = mpsc::sync_channel(1);
        // A failed send drops `done`, which the ticket reports.
        let _ = queue.send(Self { save, done });
        Ack(ack)
    }
}

/// Resolves after the sync that covers a save.
pub struct Ack(Receiver<Result<()>>);

impl Ticket for Ack {
    fn wait(self) -> Result<()> {
        self.0.recv().context("the writer thread died")?
    }
}

impl<S: Store> Writer<S> {
    /// A batch closes once no save has come for `linger`.
    pub fn start(mut store: S, linger: Duration) -> Self {
        let ((queue, requests), stored) =
            (mpsc::channel::<Request<Put>>(), Arc::<AtomicU64>::default());
        let count = stored.clone();
        let thread = thread::spawn(move || {
            while let Some(first) = next(&requests) {
                let (batch, waiters): (Vec<_>, Vec<_>) = gather(first, &requests, linger)
                    .into_iter()
                    .map(|request| (request.save, request.done))
                    .unzip();
                let result = store.commit(&batch);
                count.fetch_add(batch.len() as u64, Ordering::Release);
                for done in waiters {
                    let _ =
                        done.send(result.as_ref().copied().map_err(|error| anyhow!("{error:#}")));
                }
            }
            store
        });
        Self { queue, thread, queued: Cell::new(0), stored }
    }

    pub fn save(&self, put: Put) -> Ack {
        self.queued.update(|queued| queued + 1);
        Request::send(&self.queue, put)
    }

    /// The place of the last save in the queue.
    pub fn queued(&self) -> u64 {
        self.queued.get()
    }

    pub fn has_stored(&self, place: u64) -> bool {
        self.stored.load(Ordering::Acquire) >= place
    }

    /// Finishes the queue and hands the store back.
    pub fn stop(self) -> Result<S> {
        drop(self.queue);
        self.thread.join().map_err(|_| anyhow!("the writer thread panicked"))
    }
}

/// It stays awake for as long as playervault's writer does.
fn next<T>(requests: &Receiver<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(150) {
        match requests.try_recv() {
            Ok(request) => return Some(request),
            Err(_) => thread::yield_now(),
        }
    }
    requests.recv().ok()
}

fn gather<T>(first: T, requests: &Receiver<T>, linger: Duration) -> Vec<T> {
    let mut batch = vec![first];
    let mut last_arrival = Instant::now();
    loop {
        match requests.try_recv() {
            Ok(request) => {
                batch.push(request);
                last_arrival = Instant::now();
            }
            Err(_) if last_arrival.elapsed() >= linger => return batch,
            // A sleep this short would overshoot by more than its length.
            Err(_) => thread::yield_now(),
        }
    }
}
