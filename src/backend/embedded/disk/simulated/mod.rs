//! A seeded disk in memory that does everything that a real one is allowed to do.

mod file;
mod mount;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use fastrand::Rng;
pub(in super::super) use mount::Mount;
use parking_lot::Mutex;

use self::file::Contents;

/// How the machine stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Crash {
    /// As `kill -9`: the operating system still has what was not synced.
    Kill,
    /// Each unsynced page is kept, dropped or garbled, and each unsynced change to the list of
    /// files is kept or dropped.
    PowerCut,
}

/// The disk of a [`Simulation`](crate::testing::Simulation). Clones share it.
#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

type Inode = Arc<Mutex<Contents>>;
type Names = BTreeMap<String, Inode>;

/// One change to the list of files: a name that goes, and one that comes.
struct Relink {
    from: Option<String>,
    to: Option<(String, Inode)>,
}

impl Relink {
    fn apply(&self, names: &mut Names) {
        self.from.iter().for_each(|name| drop(names.remove(name)));
        names.extend(self.to.clone());
    }
}

struct State {
    rng: Rng,
    names: Names,
    durable_names: Names,
    unsynced_links: Vec<Relink>,
    /// Counts crashes. What was opened before the last one is dead.
    boot: u64,
    steps: u64,
    stops_at: Option<u64>,
    one_step_fails_in: Option<u32>,
    capacity: Option<u64>,
}

impl State {
    fn is_stopped(&self) -> bool {
        self.stops_at.is_some_and(|last| self.steps > last)
    }

    fn check_alive(&self, boot: u64) -> io::Result<()> {
        if boot == self.boot && !self.is_stopped() {
            return Ok(());
        }
        Err(io::Error::other("simulated fault: the machine has stopped"))
    }

    /// Counts one change to the disk. The inner error is a fault, which may leave it half done.
    fn step(&mut self, boot: u64) -> io::Result<io::Result<()>> {
        self.check_alive(boot)?;
        self.steps += 1;
        self.check_alive(boot)?;
        let fails = self.one_step_fails_in.is_some_and(|odds| self.rng.u32(..odds.max(1)) == 0);
        Ok(if fails { Err(io::Error::other("simulated fault: I/O error")) } else { Ok(()) })
    }

    fn used(&self) -> u64 {
        self.names.values().map(|file| file.lock().cached.len() as u64).sum()
    }

    fn available(&self) -> u64 {
        self.capacity.map_or(u64::MAX, |capacity| capacity.saturating_sub(self.used()))
    }

    fn relink(&mut self, relink: Relink) {
        relink.apply(&mut self.names);
        self.unsynced_links.push(relink);
    }
}

impl SimulatedDisk {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            rng: Rng::with_seed(seed),
            names: Names::new(),
            durable_names: Names::new(),
            unsynced_links: Vec::new(),
            boot: 0,
            steps: 0,
            stops_at: None,
            one_step_fails_in: None,
            capacity: None,
        })))
    }

    /// Lets `steps` more writes, syncs and changes to the list of files happen. After them the
    /// disk does nothing until the next crash, which thus falls exactly there.
    pub fn stop_after(&self, steps: u64) {
        let mut state = self.0.lock();
        if !state.is_stopped() {
            state.stops_at = Some(state.steps.saturating_add(steps));
        }
    }

    /// Whether a step has met the stop that [`stop_after`](Self::stop_after) set.
    pub fn is_stopped(&self) -> bool {
        self.0.lock().is_stopped()
    }

    /// Makes one step in `odds` fail, or with `None` none. A failed sync may lose its pages.
    pub fn fail_one_in(&self, odds: Option<u32>) {
        self.0.lock().one_step_fails_in = odds;
    }

    /// Makes the disk full at `bytes`, or with `None` never.
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.0.lock().capacity = bytes;
    }

    /// The size of all files.
    pub fn used_bytes(&self) -> u64 {
        self.0.lock().used()
    }

    /// Each file's name and bytes.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.0.lock();
        state.names.iter().map(|(name, file)| (name.clone(), file.lock().cached.clone())).collect()
    }

    /// Replaces a file, or with `None` deletes it, as damage would. Do so after a crash.
    pub fn replace_file(&self, name: &str, bytes: Option<Vec<u8>>) {
        let to =
            bytes.map(|bytes| (name.to_owned(), Arc::new(Mutex::new(Contents::settled(bytes)))));
        let relink = Relink { from: Some(name.to_owned()), to };
        let state = &mut *self.0.lock();
        relink.apply(&mut state.durable_names);
        state.relink(relink);
    }

    pub(crate) fn crash(&self, crash: Crash) {
        let state = &mut *self.0.lock();
        (state.boot, state.stops_at) = (state.boot + 1, None);
        if crash == Crash::Kill {
            state.names.values().filter(|_| state.rng.bool()).for_each(|file| file.lock().evict());
            return;
        }
        for relink in state.unsynced_links.drain(..).filter(|_| state.rng.bool()) {
            relink.apply(&mut state.durable_names);
        }
        state.names.clone_from(&state.durable_names);
        state.names.values().for_each(|file| file.lock().lose_power(&mut state.rng));
    }

    /// The disk as a process sees it until the next crash.
    pub(in super::super) fn mount(&self) -> Mount {
        Mount::new(self.0.clone())
    }
}

impl std::fmt::Debug for SimulatedDisk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SimulatedDisk").finish_non_exhaustive()
    }
}
