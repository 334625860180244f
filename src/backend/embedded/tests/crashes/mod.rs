//! After any crash, the vault holds every acknowledged commit, and no half of one.
//!
//! `PLAYERVAULT_SEEDS=N` makes both tests run N times as many seeds.

mod purge;
mod world;

use std::collections::BTreeMap;

use self::world::World;

/// What a crash interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Commit,
    /// Rolling a segment, or zeroing space in one.
    GrowingTheLog,
    Checkpoint,
    Compaction,
    Recovery,
    Close,
    Rest,
}

type Tally = BTreeMap<Phase, u64>;

fn seeds(usually: u64) -> std::ops::Range<u64> {
    0..usually * std::env::var("PLAYERVAULT_SEEDS").map_or(1, |times| times.parse().unwrap())
}

fn report(tally: &Tally) {
    println!("{} crashes: {tally:?}", tally.values().sum::<u64>());
    let phases = [
        Phase::Commit,
        Phase::GrowingTheLog,
        Phase::Checkpoint,
        Phase::Compaction,
        Phase::Recovery,
    ];
    assert!(phases.iter().all(|phase| tally.contains_key(phase)), "{tally:?}");
}

#[test]
fn a_crash_at_each_step_in_turn_loses_nothing() {
    let mut tally = Tally::new();
    for seed in seeds(1) {
        for step in 0.. {
            let mut world = World::new(seed, format!("seed {seed}, step {step}"), &mut tally);
            world.rig.disk().stop_after(step);
            world.live(36);
            let is_over = !world.rig.disk().is_stopped();
            world.crash();
            // Every other time, recovery too is cut short at each of its steps.
            for step in (0..).take_while(|_| step % 2 == 1) {
                world.rig.disk().stop_after(step);
                drop(world.rig.try_open());
                let has_recovered = !world.rig.disk().is_stopped();
                world.note_phase(Phase::Recovery);
                world.crash();
                if has_recovered {
                    break;
                }
            }
            world.check_at_rest();
            if is_over {
                break;
            }
        }
    }
    report(&tally);
}

#[test]
fn crashes_failing_writes_and_a_full_disk_lose_nothing() {
    let mut tally = Tally::new();
    for seed in seeds(200) {
        let mut world = World::new(seed, format!("seed {seed}"), &mut tally);
        for _ in 0..4 {
            let (disk, rng) = (world.rig.disk(), &mut world.rng);
            disk.fail_one_in([None, None, Some(8), Some(60)][rng.usize(..4)]);
            disk.set_capacity((rng.u8(..4) == 0).then(|| disk.used_bytes() + rng.u64(..20_000)));
            let most_steps = [20, 300, 300][rng.usize(..3)];
            disk.stop_after(rng.u64(..most_steps));
            world.live(40);
            world.crash();
        }
        world.check_at_rest();
    }
    report(&tally);
}
