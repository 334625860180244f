//! Time passes, and the wall clock jumps.

use std::time::Duration;

use crate::server::LEASE;
use crate::world::World;

pub fn pass_a_moment(world: &mut World) {
    let moment = Duration::from_millis(world.rng.u64(..1200));
    world.pass(moment);
}

/// All at once, as when the machine was suspended: every lease lapses before any is renewed.
pub fn outlast_a_lease(world: &mut World) {
    world.facts.note("everything stalls for longer than a lease".into());
    world.simulation.clock().advance(LEASE * 2);
}

/// The longest jump is past the time for which a lost reply can be asked about.
pub fn jump(world: &mut World) {
    let by = Duration::from_secs(world.rng.choice([1, 60, 3600, 40 * 24 * 3600]).unwrap());
    let clock = world.simulation.clock();
    let to = if world.rng.bool() { clock.now() + by } else { clock.now() - by };
    world.facts.note(format!("the clock jumps to {to}"));
    clock.jump_to(to);
}
