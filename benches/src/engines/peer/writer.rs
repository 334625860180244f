//! Group commit: one thread stores everything that is waiting, with one sync.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;

use super::{Put, Store};
use crate::engines::Version;
use crate::measure::Ticket;

pub struct Writer<S> {
    store: Arc<Mutex<S>>,
    queue: Sender<Request>,
    thread: JoinHandle<()>,
}

pub struct Request {
    pub key: String,
    pub value: Bytes,
    pub done: SyncSender<Result<()>>,
}

impl Request {
    pub fn send(queue: &Sender<Self>, key: &str, value: Bytes) -> Ack {
        let (done, ack) = mpsc::sync_channel(1);
        // A failed send drops `done`, which the ticket reports.
        let _ = queue.send(Self { key: key.to_owned(), value, done });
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
    pub fn start(store: S, linger: Duration) -> Self {
        let store = Arc::new(Mutex::new(store));
        let (queue, requests) = mpsc::channel();
        let shared = Arc::clone(&store);
        let thread = thread::spawn(move || serve(&shared, &requests, linger));
        Self { store, queue, thread }
    }

    pub fn save(&self, key: &str, value: Bytes) -> Ack {
        Request::send(&self.queue, key, value)
    }

    pub fn store(&self) -> Result<MutexGuard<'_, S>> {
        lock(&self.store)
    }

    /// Finishes the queue and hands the store back.
    pub fn stop(self) -> Result<S> {
        drop(self.queue);
        self.thread.join().map_err(|_| anyhow!("the writer thread panicked"))?;
        Arc::into_inner(self.store)
            .and_then(|store| store.into_inner().ok())
            .context("the store is still in use")
    }
}

fn lock<S>(store: &Mutex<S>) -> Result<MutexGuard<'_, S>> {
    store.lock().map_err(|_| anyhow!("a thread panicked while using the store"))
}

fn serve<S: Store>(store: &Mutex<S>, requests: &Receiver<Request>, linger: Duration) {
    // Kept in memory, so that numbering a version costs a peer no read.
    let mut latest = HashMap::new();
    while let Ok(first) = requests.recv() {
        let (saves, waiters): (Vec<_>, Vec<_>) = gather(first, requests, linger)
            .into_iter()
            .map(|request| ((request.key, request.value), request.done))
            .unzip();
        let result = lock(store).and_then(|mut store| commit(&mut *store, &mut latest, saves));
        for done in waiters {
            let _ = done.send(result.as_ref().copied().map_err(|error| anyhow!("{error:#}")));
        }
    }
}

fn gather(first: Request, requests: &Receiver<Request>, linger: Duration) -> Vec<Request> {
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

fn commit<S: Store>(
    store: &mut S,
    latest: &mut HashMap<String, u64>,
    saves: Vec<(String, Bytes)>,
) -> Result<()> {
    let mut batch = Vec::with_capacity(saves.len());
    for (key, value) in saves {
        let newest = match latest.get_mut(&key) {
            Some(newest) => newest,
            None => {
                let stored = store.read(&key, Version::Latest)?;
                latest.entry(key.clone()).or_insert(stored.map_or(0, |(version, _)| version))
            }
        };
        *newest += 1;
        batch.push(Put { key, version: *newest, value });
    }
    store.commit(&batch)
}
