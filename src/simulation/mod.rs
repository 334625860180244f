//! Game servers, their storage and its disk, all on one thread and decided by one seed.

mod scheduler;

use std::sync::Arc;
use std::time::Duration;

use self::scheduler::Scheduler;
use crate::backend::embedded::{Crash, Machine, SimulatedDisk, Stepper};
use crate::backend::faulty::FaultyBackend;
use crate::error::{Error, Result};
use crate::host::{Clock, Host, ManualClock, Random};
use crate::store::{Pending, Vault, VaultBuilder};

/// How much simulated time [`Simulation::run`] gives a request.
const PATIENCE: Duration = Duration::from_secs(60 * 60);
const SHORTEST_TICK: Duration = Duration::from_millis(10);
const LONGEST_TICK: Duration = Duration::from_secs(5);

/// Runs vaults on a disk in memory, with no threads and no real time. The same seed and the same
/// calls give the same run, so any failure can be repeated.
///
/// Nothing happens between your calls. So never [`wait`](Pending::wait) for a request, which would
/// block for good, but give it to [`run`](Self::run). Segments and caches are tiny here, so that a
/// few dozen writes meet checkpoints and compaction.
///
/// ```
/// use playervault::testing::{Crash, Simulation};
/// use playervault::Vault;
///
/// let mut simulation = Simulation::new(7);
/// let connection = simulation.connect()?;
/// let scores = simulation.open(Vault::builder(), &connection)?.store("Scores")?;
/// assert_eq!(simulation.run(scores.increment("ada", 5)), Some(Ok(5)));
///
/// simulation.crash(Crash::PowerCut);
/// let connection = simulation.connect()?;
/// let scores = simulation.open(Vault::builder(), &connection)?.store("Scores")?;
/// assert_eq!(simulation.run(scores.get("ada")), Some(Ok(Some(5))));
/// # Ok::<(), playervault::Error>(())
/// ```
pub struct Simulation {
    clock: ManualClock,
    random: Random,
    machine: Machine,
    scheduler: Scheduler,
    /// `None` until the first connection, and after a crash.
    storage: Option<(FaultyBackend, Stepper)>,
}

impl Simulation {
    /// An empty disk, and a clock at 2030-01-01T00:00:00Z.
    pub fn new(seed: u64) -> Self {
        let mut seeds = fastrand::Rng::with_seed(seed);
        Self {
            clock: ManualClock::new(),
            random: Random::from_seed(seeds.u64(..)),
            machine: Machine::new(seeds.u64(..)),
            scheduler: Scheduler::new(seeds),
            storage: None,
        }
    }

    /// The clock of every server and of the storage.
    pub fn clock(&self) -> &ManualClock {
        &self.clock
    }

    /// The disk, to make it fail or fill up.
    pub fn disk(&self) -> &SimulatedDisk {
        &self.machine.disk
    }

    fn host(&self) -> Host {
        Host { clock: Clock::Manual(self.clock.clone()), random: self.random.clone() }
    }

    /// A new connection, with faults of its own. The first one opens the storage, which after a
    /// crash recovers it.
    pub fn connect(&mut self) -> Result<FaultyBackend> {
        let host = self.host();
        let (backend, _) = match &mut self.storage {
            Some(storage) => storage,
            none => {
                let (backend, stepper) = self.machine.open(host.clone())?;
                none.insert((FaultyBackend::over(Arc::new(backend), host.clock), stepper))
            }
        };
        Ok(backend.another_connection())
    }

    /// Starts a game server's vault on one of this simulation's connections.
    pub fn open(&mut self, settings: VaultBuilder, connection: &FaultyBackend) -> Result<Vault> {
        let (vault, inbox, ending) = settings.open_simulated(connection, self.host())?;
        self.scheduler.add(vault.client(), inbox, ending);
        Ok(vault)
    }

    /// Takes one small step of something that can go on, chosen by the seed. Returns `false` if
    /// nothing can until time passes.
    pub fn step(&mut self) -> bool {
        let Self { scheduler, storage, .. } = self;
        let Some((_, storage)) = storage else { return scheduler.step() };
        let foreground = |scheduler: &mut Scheduler| match scheduler.rng.u8(..16) {
            0 => {
                storage.checkpoint_if_due();
                scheduler.step() || storage.write()
            }
            1..4 => storage.write() || scheduler.step(),
            _ => scheduler.step() || storage.write(),
        };
        let went_on = foreground(scheduler);
        if went_on && scheduler.rng.u8(..32) > 0 {
            return true;
        }
        // Upkeep's steps are its pauses, in which the rest goes on.
        let mut others_went_on = false;
        let did_a_chore = storage.tend(&mut || {
            (0..scheduler.rng.u8(..8)).for_each(|_| others_went_on |= foreground(scheduler));
            Ok(())
        });
        went_on || did_a_chore || others_went_on
    }

    /// Steps until nothing can go on.
    pub fn settle(&mut self) {
        while self.step() {}
    }

    /// Lets `time` pass in ticks that grow longer, and settles after each.
    pub fn pass(&mut self, time: Duration) {
        self.pass_until(time, || None::<()>);
    }

    /// Steps, and lets time pass, until `pending` is over. Gives up with `None` after an hour.
    #[must_use = "`None` means that the request never ended"]
    pub fn run<T, E: From<Error>>(&mut self, mut pending: Pending<T, E>) -> Option<Result<T, E>> {
        self.pass_until(PATIENCE, || pending.try_take())
    }

    fn pass_until<T>(
        &mut self,
        mut left: Duration,
        mut check: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let mut tick = SHORTEST_TICK;
        loop {
            if let Some(found) = check() {
                return Some(found);
            }
            if self.step() {
                continue;
            }
            if left.is_zero() {
                return None;
            }
            self.clock.advance(tick.min(left));
            left = left.saturating_sub(tick);
            tick = (tick * 5 / 4).min(LONGEST_TICK);
        }
    }

    /// Stops one game server at once. Its locks stay until its lease lapses, and a commit that it
    /// has sent may still apply. Its requests end with `OutcomeUnknown`.
    pub fn kill(&mut self, vault: &Vault) {
        self.scheduler.kill(vault.client());
    }

    /// Stops every server and the storage at once. Their vaults and connections are dead for good.
    pub fn crash(&mut self, crash: Crash) {
        self.machine.disk.crash(crash);
        self.scheduler.kill_all();
        self.storage = None;
    }

    /// Stops the servers that are left as [`kill`](Self::kill) does, and closes the storage cleanly.
    pub fn close(&mut self) {
        self.scheduler.kill_all();
        self.storage.take().iter().for_each(|(_, storage)| storage.close());
        self.machine.disk.crash(Crash::Kill);
    }
}

impl std::fmt::Debug for Simulation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Simulation").field("now", &self.clock.now()).finish_non_exhaustive()
    }
}
