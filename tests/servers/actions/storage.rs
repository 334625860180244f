//! Trouble with the storage and its disk.

use crate::world::World;

/// The crash falls on whichever write or sync comes at that count.
pub fn crash_soon(world: &mut World) {
    let steps = world.rng.u64(..40);
    world.facts.note(format!("the disk will stop after {steps} steps"));
    world.simulation.disk().stop_after(steps);
}

pub fn crash_now(world: &mut World) {
    world.crash();
    world.recover();
}

pub fn close_and_reopen(world: &mut World) {
    world.facts.note("the storage closes".into());
    world.simulation.close();
    world.recover();
}

pub fn make_disk_fail(world: &mut World) {
    let odds = world.rng.u32(2..30);
    world.facts.note(format!("one disk step in {odds} fails"));
    world.simulation.disk().fail_one_in(Some(odds));
}

pub fn fill_disk(world: &mut World) {
    let room = world.rng.u64(..2000);
    world.facts.note(format!("the disk has {room} bytes left"));
    let disk = world.simulation.disk();
    disk.set_capacity(Some(disk.used_bytes() + room));
}

pub fn mend_disk(world: &mut World) {
    world.mend_disk();
}
