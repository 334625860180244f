//! The servers, their storage, and the requests that are under way.

use std::fmt::Debug;
use std::time::Duration;

use fastrand::Rng;
use playervault::testing::{Crash, Simulation};
use playervault::{Error, Pending, Retention};

use crate::facts::Facts;
use crate::game::{CHEST, CHESTS, STORE};
use crate::history::History;
use crate::reached::Case;
use crate::server::{Server, Settings, Visit};

const SERVERS: usize = 3;

/// Returns whether its request is over.
pub type Awaited = Box<dyn FnMut(&mut Facts) -> bool>;

pub struct World {
    pub rng: Rng,
    pub simulation: Simulation,
    pub servers: Vec<Server>,
    pub facts: Facts,
    pub awaited: Vec<Awaited>,
    /// As it was last read.
    pub history: History,
    servers_started: usize,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            simulation: Simulation::new(rng.u64(..)),
            rng,
            servers: Vec::new(),
            facts: Facts::default(),
            awaited: Vec::new(),
            history: History::default(),
            servers_started: 0,
        }
    }

    pub fn open_for_the_first_time(&mut self) {
        self.start_servers();
        self.facts.keeps_every_version = self.rng.bool();
        let second = Duration::from_secs(1);
        let retention = match self.facts.keeps_every_version {
            true => Retention::everything(),
            false => Retention::everything().keep_for(10 * second).thin_after(second, 5 * second),
        };
        for store in [STORE, CHESTS] {
            self.finish(
                self.servers[0].vault.store(store).unwrap().set_retention(retention.clone()),
            );
        }
    }

    pub fn new_server(&mut self, settings: Settings) -> Server {
        self.servers_started += 1;
        Server::start(&mut self.simulation, format!("server {}", self.servers_started), settings)
    }

    fn start_servers(&mut self) {
        while self.servers.len() < SERVERS {
            let settings = Settings::random(&mut self.rng);
            let server = self.new_server(settings);
            self.servers.push(server);
        }
    }

    pub fn any_server(&mut self) -> usize {
        self.rng.usize(..self.servers.len())
    }

    /// A session that has data to play with, and its server.
    pub fn any_visit(&mut self) -> Option<(usize, Visit)> {
        let visits = self.servers.iter().enumerate().flat_map(|(index, server)| {
            server.visits.iter().map(move |visit| (index, visit.clone()))
        });
        self.rng.choice(visits.filter(|(_, visit)| visit.session.has_loaded()).collect::<Vec<_>>())
    }

    /// The same, unless it is the chest, which has no purchases or gifts.
    pub fn any_player(&mut self) -> Option<(usize, Visit)> {
        self.any_visit().filter(|(_, visit)| self.facts.writers[visit.writer].player != CHEST)
    }

    /// Calls `then` once `pending` is seen to be over.
    pub fn when_over<T: 'static, E: From<Error> + 'static>(
        &mut self,
        mut pending: Pending<T, E>,
        mut then: impl FnMut(&mut Facts, Result<T, E>) + 'static,
    ) {
        self.awaited.push(Box::new(move |facts| {
            pending.try_take().map(|outcome| then(facts, outcome)).is_some()
        }));
    }

    /// Runs a request that nothing stands in the way of.
    #[track_caller]
    pub fn finish<T, E: From<Error> + Debug>(&mut self, pending: Pending<T, E>) -> T {
        self.simulation.run(pending).expect("a request never ended").expect("a request failed")
    }

    pub fn pass(&mut self, time: Duration) {
        self.facts.note(format!("{time:?} pass"));
        self.simulation.pass(time);
        self.observe();
    }

    /// Usually stops short, so that the next action finds requests half done.
    pub fn go_on_a_little(&mut self) {
        self.simulation.clock().advance(Duration::from_millis(self.rng.u64(..60)));
        let most_steps = [2, 10, 60][self.rng.usize(..3)];
        for _ in 0..self.rng.u8(..most_steps) {
            self.simulation.step();
        }
        self.observe();
        if self.simulation.disk().is_stopped() {
            self.facts.reached.count(Case::CrashInMidStep, 1);
            self.crash();
            self.recover();
        }
        self.start_servers();
    }

    pub fn crash(&mut self) {
        let crash = if self.rng.bool() { Crash::PowerCut } else { Crash::Kill };
        self.facts.note(format!("crash: {crash:?}"));
        self.facts.reached.count_if(crash == Crash::PowerCut, Case::PowerCut);
        self.simulation.crash(crash);
    }

    /// Opens the storage after it has stopped. Recovery meets the disk's faults and crashes too.
    pub fn recover(&mut self) {
        self.observe();
        self.servers.clear();
        for _ in 0..self.rng.u8(..3) {
            self.simulation.disk().stop_after(self.rng.u64(..12));
            if let Err(error) = self.simulation.connect() {
                self.facts.note_error("recovery", &error);
                self.facts.reached.count(Case::InterruptedRecovery, 1);
            }
            self.crash();
        }
        self.mend_disk();
        self.simulation.connect().expect("the storage does not open on a sound disk");
    }

    pub fn mend_disk(&mut self) {
        self.facts.note("the disk is mended".into());
        self.simulation.disk().fail_one_in(None);
        self.simulation.disk().set_capacity(None);
    }
}
