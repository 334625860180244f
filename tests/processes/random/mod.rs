//! Three game servers pass players among them while they are killed, paused and shut down.
//!
//! | variable | |
//! |---|---|
//! | `PLAYERVAULT_PROCESSES_SEED` | seeds the choices. The system's timing still varies |
//! | `PLAYERVAULT_PROCESSES_SECONDS` | the shortest run. It goes on until it has `reached` its goals |
//!
//! `--nocapture` shows what each run did.

mod deck;
mod faults;
mod play;
mod reached;

use std::ops::Range;
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;

use self::deck::Deck;
use self::faults::{FAULTS, Seat};
use self::play::ACTIONS;
use self::reached::Goal;
use crate::cluster::Cluster;
use crate::protocol::Settings;

const LEASE: Duration = Duration::from_secs(1);
const ANY: Settings = Settings {
    may_own: true,
    lease: LEASE,
    lock_wait: Duration::from_secs(2),
    asks_for_handover: true,
};
const CLIENT: Settings = Settings { may_own: false, ..ANY };

const DEFAULT_SECONDS: u64 = 8;
/// How much longer a run may take to reach its goals.
const OVERTIME: Duration = Duration::from_secs(180);
const STEP: Duration = Duration::from_millis(10);
const STEPS_PER_FAULT: Range<u64> = 15..150;
const SAVES_PER_FAULT: usize = 3;

struct Run {
    cluster: Cluster,
    seats: Vec<Seat>,
    rng: Rng,
    actions: Deck,
    faults: Deck,
    step: u64,
}

#[test]
fn three_servers_share_a_directory() {
    let seats = vec![Seat::game(ANY); 3];
    run("shared", Cluster::in_directory(), seats, &[reached::NEW_OWNERS, reached::PROMOTIONS]);
}

#[test]
fn three_servers_are_clients_of_a_separate_owner() {
    let seats = [vec![Seat::game(CLIENT); 3], vec![Seat::without_players(ANY)]].concat();
    run("served", Cluster::in_directory(), seats, &[reached::NEW_OWNERS]);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn three_servers_share_postgres() {
    run("postgres", Cluster::at(crate::postgres::fresh_url()), vec![Seat::game(ANY); 3], &[]);
}

fn run(name: &str, cluster: Cluster, seats: Vec<Seat>, own_goals: &[Goal]) {
    let seed = setting("PLAYERVAULT_PROCESSES_SEED").unwrap_or_else(|| fastrand::u64(..));
    let seconds = setting("PLAYERVAULT_PROCESSES_SECONDS").unwrap_or(DEFAULT_SECONDS);
    println!("{name}: PLAYERVAULT_PROCESSES_SEED={seed}");

    let (actions, faults) = (Deck::new(ACTIONS), Deck::new(FAULTS));
    let mut run = Run { cluster, seats, actions, faults, rng: Rng::with_seed(seed), step: 0 };
    let (started, shortest) = (Instant::now(), Duration::from_secs(seconds));
    let missed = loop {
        run.play_between_faults();
        run.strike();
        let missed = reached::missed(&run.cluster.facts, own_goals);
        if started.elapsed() >= if missed.is_empty() { shortest } else { shortest + OVERTIME } {
            break missed;
        }
    };
    let took = started.elapsed();
    run.fill_seats();
    let summary = run.cluster.finish().summary();
    println!("{name}: {took:.1?}, {summary}");
    assert!(missed.is_empty(), "the run did not reach {missed:?}");
}

fn setting(variable: &str) -> Option<u64> {
    let text = env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number")))
}

impl Run {
    fn take_step(&mut self) {
        thread::sleep(STEP);
        self.step += 1;
        self.cluster.listen();
        self.recover();
        self.play();
    }

    /// By progress as well as by time, or a slow machine would do little but recover.
    fn play_between_faults(&mut self) {
        let saves = |run: &Self| run.cluster.facts.counted("saves");
        let enough = saves(self) + SAVES_PER_FAULT;
        for step in 0..STEPS_PER_FAULT.end {
            if step >= STEPS_PER_FAULT.start && saves(self) >= enough {
                break;
            }
            self.take_step();
        }
    }
}
