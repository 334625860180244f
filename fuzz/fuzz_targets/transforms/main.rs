//! Queued writes from two vaults, with cancels, failures, panics, faults and reopens.
//!
//! Whatever happens, there must be one order of the requests in which a plain model gives every
//! answer that was seen and every version that is stored.

#![no_main]

mod input;
mod judge;
mod model;
mod request;
mod send;
mod world;

use libfuzzer_sys::fuzz_target;

use crate::input::Input;
use crate::world::World;

const MOST_STEPS: usize = 150;

fuzz_target!(|input: Input| {
    let mut world = World::new(&input);
    input.steps.iter().take(MOST_STEPS).for_each(|step| world.take(step));
    let (requests, history) = world.finish();
    judge::judge(&requests, &history);
});
