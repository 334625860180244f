//! Polls the tasks of simulated servers, in an order that only the seed decides.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use fastrand::Rng;
use futures_util::future::BoxFuture;

use crate::store::Ending;
use crate::store::requests::{Client, Inbox, Job};

pub(super) struct Scheduler {
    pub(super) rng: Rng,
    servers: Vec<Server>,
}

struct Server {
    client: Weak<Client>,
    inbox: Inbox,
    tasks: Vec<Task<()>>,
    ending: Task<Ending>,
}

struct Task<T> {
    future: BoxFuture<'static, T>,
    woken: Arc<Woken>,
}

/// Only a flag, because tokio wakes the waiters of one event in an order of its own choosing.
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl<T> Task<T> {
    fn new(future: BoxFuture<'static, T>) -> Self {
        Self { future, woken: Arc::new(Woken(AtomicBool::new(true))) }
    }

    fn is_ready(&self) -> bool {
        self.woken.0.load(Ordering::Relaxed)
    }

    fn poll(&mut self) -> Poll<T> {
        self.woken.0.store(false, Ordering::Relaxed);
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.woken.clone())))
    }
}

impl Server {
    /// Its tasks that can go on. `None` stands for its ending.
    fn ready(&mut self) -> impl Iterator<Item = Option<usize>> {
        let arrived = std::iter::from_fn(|| self.inbox.try_recv().ok());
        self.tasks.extend(arrived.map(|job: Job| Task::new(job)));
        let tasks = self.tasks.iter().enumerate().filter(|(_, task)| task.is_ready());
        tasks.map(|(index, _)| Some(index)).chain(self.ending.is_ready().then_some(None))
    }
}

impl Scheduler {
    pub(super) fn new(rng: Rng) -> Self {
        Self { rng, servers: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        client: &Arc<Client>,
        inbox: Inbox,
        ending: BoxFuture<'static, Ending>,
    ) {
        let client = Arc::downgrade(client);
        self.servers.push(Server { client, inbox, tasks: Vec::new(), ending: Task::new(ending) });
    }

    /// Polls one task, and returns whether any was ready.
    pub(super) fn step(&mut self) -> bool {
        let servers = self.servers.iter_mut().enumerate();
        let ready: Vec<_> = servers
            .flat_map(|(index, server)| server.ready().map(move |task| (index, task)))
            .collect();
        let Some((index, task)) = self.rng.choice(ready) else { return false };
        let server = &mut self.servers[index];
        if let Some(task) = task {
            if server.tasks[task].poll().is_ready() {
                server.tasks.remove(task);
            }
        } else if let Poll::Ready(ending) = server.ending.poll() {
            ending.conclude(|| drop(self.servers.remove(index)));
        }
        true
    }

    pub(super) fn kill(&mut self, client: &Arc<Client>) {
        self.servers.retain(|server| server.client.as_ptr() != Arc::as_ptr(client));
    }

    pub(super) fn kill_all(&mut self) {
        self.servers.clear();
    }
}
