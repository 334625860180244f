//! The vault's thread, from start to shutdown.

use std::mem;
use std::sync::{Arc, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{ShutdownError, Unsaved};
use crate::backend::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::store::locks::Lease;
use crate::store::metrics::{Metrics, Reporter};
use crate::store::requests::{
    Client, ClientParts, Executor, Pending, Promise, first_of, in_callback,
};

const DROP_DEADLINE: Duration = Duration::from_secs(30);

/// Something that holds unsaved data.
pub(crate) trait Participant: Send + Sync {
    /// Queues a save of whatever has changed.
    fn save_all(&self) -> Vec<Pending<()>>;

    /// Adds its sessions to the figures.
    fn count_in(&self, metrics: &mut Metrics);

    /// Queues the final saves.
    fn begin_shutdown(&self) -> Report;
}

/// Says, once nothing runs any more, what was not saved. An error stands for data that is out of
/// reach.
pub(crate) type Report = Box<dyn FnOnce() -> Vec<Result<Unsaved>> + Send>;

type Outcome = Result<(), ShutdownError>;

/// What the vault's thread is told to do at the end.
struct Stop {
    within: Duration,
    at_uptime: Duration,
    reports: Vec<Report>,
}

enum Phase {
    Open { stop: oneshot::Sender<Stop>, participants: Vec<Weak<dyn Participant>> },
    Closing(Vec<Promise<(), ShutdownError>>),
    Closed(Outcome),
}

impl Phase {
    fn open() -> (Arc<Mutex<Self>>, oneshot::Receiver<Stop>) {
        let (stop, stopped) = oneshot::channel();
        (Arc::new(Mutex::new(Phase::Open { stop, participants: Vec::new() })), stopped)
    }

    fn participants(phase: &Mutex<Self>) -> Vec<Arc<dyn Participant>> {
        match &*phase.lock() {
            Phase::Open { participants, .. } => {
                participants.iter().filter_map(Weak::upgrade).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn metrics(client: &Client, phase: &Mutex<Phase>) -> Metrics {
    let mut metrics = Metrics {
        server: client.lease.holder.clone(),
        run: client.lease.id.0,
        taken: client.backend.now(),
        queued: client.queues.total() as u64,
        ..client.meters.read()
    };
    Phase::participants(phase).iter().for_each(|live| live.count_in(&mut metrics));
    metrics
}

/// A vault whose requests are over, or out of time.
pub(crate) struct Ending {
    client: Arc<Client>,
    phase: Arc<Mutex<Phase>>,
    reports: Vec<Report>,
}

/// Keeps the vault open. Tasks never hold it, so it goes when the user's handles do.
pub(in crate::store) struct Running {
    pub(in crate::store) client: Arc<Client>,
    phase: Arc<Mutex<Phase>>,
    /// `None` in a simulation, where nothing runs while the caller waits.
    thread: Option<JoinHandle<()>>,
}

impl Running {
    pub(super) fn start(backend: Arc<dyn Backend>, host: Host, parts: ClientParts) -> Result<Self> {
        let (phase, stopped) = Phase::open();
        let (started, start_outcome) = mpsc::channel();
        let shared_phase = phase.clone();
        // The runtime is made and dropped on its own thread, as the caller may be inside another.
        let run = move || match Executor::on_this_thread() {
            Err(error) => drop(started.send(Err(error))),
            Ok((executor, runtime)) => {
                let client = Arc::new(Client::new(backend, host, executor, parts));
                drop(started.send(Ok(client.clone())));
                let ending = runtime.block_on(run_until_stopped(client, stopped, shared_phase));
                ending.conclude(|| runtime.shutdown_background());
            }
        };
        let failed = |error| {
            Error::new(
                ErrorKind::Unavailable,
                format_args!("cannot start the vault's thread: {error}"),
            )
        };
        let thread =
            thread::Builder::new().name("playervault".into()).spawn(run).map_err(failed)?;
        let client =
            start_outcome.recv().map_err(std::io::Error::other).flatten().map_err(failed)?;
        Ok(Self { client, phase, thread: Some(thread) })
    }

    /// The caller polls the future beside the executor's jobs, in place of the vault's thread.
    pub(super) fn without_a_thread(client: Client) -> (Self, BoxFuture<'static, Ending>) {
        let (client, (phase, stopped)) = (Arc::new(client), Phase::open());
        let ending = Box::pin(run_until_stopped(client.clone(), stopped, phase.clone()));
        (Self { client, phase, thread: None }, ending)
    }

    pub(super) fn enlist(&self, participant: Weak<dyn Participant>) {
        if let Phase::Open { participants, .. } = &mut *self.phase.lock() {
            participants.retain(|known| known.strong_count() > 0);
            participants.push(participant);
        }
    }

    pub(in crate::store) fn metrics(&self) -> Metrics {
        metrics(&self.client, &self.phase)
    }

    pub(super) fn start_reporting(&self) {
        let (client, phase) = (self.client.clone(), self.phase.clone());
        let read = move || metrics(&client, &phase);
        self.client.executor.spawn_background(Reporter::keep_reporting(self.client.clone(), read));
    }

    /// Saves what has changed and waits for that, but stays open. The sessions log any failure.
    pub(super) fn save_all(&self) {
        let saves: Vec<_> =
            Phase::participants(&self.phase).into_iter().flat_map(|live| live.save_all()).collect();
        if saves.is_empty() || self.thread.is_none() {
            return;
        }
        let (promise, deadline) = Pending::<()>::promised();
        self.client.executor.spawn_background(async move {
            tokio::time::sleep(DROP_DEADLINE).await;
            promise.keep(Ok(()));
        });
        // Inside a callback, each of these ends at once instead of waiting.
        let all_saved = async {
            for save in saves {
                let _ = save.await;
            }
        };
        pollster::block_on(first_of(all_saved, async { drop(deadline.await) }));
    }

    pub(super) fn shutdown(&self, within: Duration) -> Pending<(), ShutdownError> {
        let (promise, pending) = Pending::promised();
        let was = match &mut *self.phase.lock() {
            Phase::Closed(outcome) => return Pending::ready(outcome.clone()),
            Phase::Closing(waiting) => {
                waiting.push(promise);
                return pending;
            }
            open => mem::replace(open, Phase::Closing(vec![promise])),
        };
        if let Phase::Open { stop, participants } = was {
            let at_uptime = self.client.host.clock.after(within);
            self.client.begin_closing();
            let reports = participants
                .iter()
                .filter_map(Weak::upgrade)
                .map(|live| live.begin_shutdown())
                .collect();
            // The thread is waiting for exactly this.
            let _ = stop.send(Stop { within, at_uptime, reports });
        }
        pending
    }
}

async fn run_until_stopped(
    client: Arc<Client>,
    stopped: oneshot::Receiver<Stop>,
    phase: Arc<Mutex<Phase>>,
) -> Ending {
    let Ok(Stop { within, at_uptime, reports }) = stopped.await else {
        return Ending { client, phase, reports: Vec::new() };
    };
    let finish = async {
        client.executor.all_finished().await;
        Lease::give_up(&client).await;
        Reporter::withdraw(&client).await;
    };
    let deadline = first_of(
        client.host.clock.sleep_until(at_uptime),
        client.executor.sleep_in_real_time(within),
    );
    first_of(finish, deadline).await;
    Ending { client, phase, reports }
}

impl Ending {
    /// Tells those who wait for the shutdown how it went, and closes the storage.
    pub(crate) fn conclude(self, drop_tasks: impl FnOnce()) {
        let Self { client, phase, reports } = self;
        client.executor.note_stopped();
        let unfinished = client.executor.unfinished();
        drop_tasks();
        let outcome = ShutdownError::unless_complete(
            reports.into_iter().flat_map(|report| report()).collect(),
            unfinished,
        );

        // Storage that missed the deadline may hang on close too, and must not hold back the report.
        if unfinished == 0 {
            client.backend.close();
        }
        let was = mem::replace(&mut *phase.lock(), Phase::Closed(outcome.clone()));
        if let Err(error) = &outcome {
            tracing::error!(%error, "the vault shut down with work undone");
        }
        if let Phase::Closing(waiting) = was {
            waiting.into_iter().for_each(|promise| promise.keep(outcome.clone()));
        }
        client.backend.close();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.shutdown(DROP_DEADLINE));
        // A callback can own the last handle, and shutdown would then be waiting for it.
        if let Some(thread) = self.thread.take().filter(|_| !in_callback()) {
            let _ = thread.join();
        }
    }
}
