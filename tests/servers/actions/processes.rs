//! A game server stops, and a new one takes its place.

use std::time::Duration;

use super::{network, play};
use crate::reached::Case;
use crate::world::World;

pub fn kill(world: &mut World) {
    let server = world.any_server();
    kill_at(world, server);
}

pub fn kill_at(world: &mut World, server: usize) {
    let server = world.servers.remove(server);
    world.facts.note(format!("{} is killed", server.name));
    world.facts.reached.count_if(!server.visits.is_empty(), Case::KilledServer);
    world.simulation.kill(&server.vault);
}

pub fn shut_down(world: &mut World) {
    let server = world.any_server();
    shut_down_at(world, server);
}

/// It has a move to save, and cannot reach the storage.
pub fn shut_down_cut_off(world: &mut World) {
    let Some((server, visit)) = world.any_visit() else { return };
    network::cut_off(world, server);
    play::move_in(world, &visit);
    shut_down_at(world, server);
}

pub fn shut_down_at(world: &mut World, server: usize) {
    let server = &mut world.servers[server];
    if std::mem::replace(&mut server.is_shutting_down, true) {
        return;
    }
    world.facts.note(format!("{} shuts down", server.name));
    let saving = server.visits.iter().filter(|visit| !visit.session.has_errored());
    let last_moves: Vec<_> = saving.map(|visit| world.facts.last_move(visit.writer)).collect();
    let shutdown = server.vault.shutdown(Duration::from_millis(world.rng.u64(..4000)));
    world.when_over(shutdown, move |facts, outcome| match outcome {
        Ok(()) => {
            facts.reached.count_if(!last_moves.is_empty(), Case::CleanShutdown);
            last_moves.iter().for_each(|last| facts.acknowledge(*last, "a shutdown"));
        }
        Err(failure) => {
            facts.note(failure.to_string());
            facts.reached.count_if(!failure.unsaved().is_empty(), Case::ShutdownPastDeadline);
        }
    });
}
