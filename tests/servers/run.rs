//! One seed, from an empty disk to the last check.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::actions::Mix;
use crate::ending;
use crate::reached::Reached;
use crate::world::World;

const ACTIONS: usize = 400;
const JOURNAL_LINES_SHOWN: usize = 60;

pub struct Run {
    pub reached: Reached,
    pub journal: Vec<String>,
    pub files: BTreeMap<String, Vec<u8>>,
}

pub fn run(seed: u64) -> Run {
    let mut world = World::new(seed);
    if let Err(failure) = catch_unwind(AssertUnwindSafe(|| live_through(&mut world))) {
        let journal = &world.facts.journal;
        eprintln!("{}", journal[journal.len().saturating_sub(JOURNAL_LINES_SHOWN)..].join("\n"));
        eprintln!("seed {seed} failed: PLAYERVAULT_SERVER_SEEDS={seed} cargo test --test servers");
        resume_unwind(failure);
    }
    let files = world.simulation.disk().files();
    Run { reached: world.facts.reached, journal: world.facts.journal, files }
}

fn live_through(world: &mut World) {
    world.open_for_the_first_time();
    let mix = Mix::new(&mut world.rng);
    for _ in 0..ACTIONS {
        mix.pick(&mut world.rng)(world);
        world.go_on_a_little();
    }
    ending::heal_and_settle_accounts(world);
}
