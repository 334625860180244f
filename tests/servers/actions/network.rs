//! Trouble between one server and the storage.

use std::time::Duration;

use playervault::testing::{Fault, Requests};

use super::play;
use crate::server::LEASE;
use crate::world::World;

pub fn break_some_requests(world: &mut World) {
    let kinds = [Requests::Reads, Requests::Writes, Requests::Leases, Requests::All];
    let requests = world.rng.choice(kinds).unwrap();
    let fault = match world.rng.u8(..4) {
        0 => Fault::fail_before(requests),
        1 => Fault::fail_after(requests),
        2 => Fault::delay(requests, Duration::from_millis(world.rng.u64(..5000))),
        _ => Fault::hold(requests),
    };
    let (server, times) = (world.any_server(), world.rng.usize(1..10));
    inject(world, server, fault.times(times));
}

pub fn lose_a_reply(world: &mut World) {
    let (server, times) = (world.any_server(), world.rng.usize(1..4));
    let server = &mut world.servers[server];
    world.facts.note(format!("{} will lose {times} replies", server.name));
    let fault = Fault::fail_after(Requests::Writes).times(times);
    server.lost_replies.push(server.connection.inject(fault));
}

pub fn partition(world: &mut World) {
    let server = world.any_server();
    cut_off(world, server);
}

/// A session has a save under way when its server is cut off, and its player moves to another. The
/// save arrives whenever the first server is healed.
pub fn strand_a_session(world: &mut World) {
    let Some((server, visit)) = world.any_visit() else { return };
    cut_off(world, server);
    play::move_in(world, &visit);
    play::save_in(world, &visit);
    let other = (server + 1) % world.servers.len();
    play::join_on(world, other, world.facts.writers[visit.writer].player);
    world.pass(LEASE + Duration::from_secs(1));
}

pub fn heal(world: &mut World) {
    let server = world.any_server();
    world.facts.note(format!("{} is healed", world.servers[server].name));
    world.servers[server].connection.heal();
}

pub fn cut_off(world: &mut World, server: usize) {
    let fault = if world.rng.bool() { Fault::hold } else { Fault::fail_before };
    inject(world, server, fault(Requests::All));
}

fn inject(world: &mut World, server: usize, fault: Fault) {
    world.facts.note(format!("{} gets {fault:?}", world.servers[server].name));
    world.servers[server].connection.inject(fault);
}
