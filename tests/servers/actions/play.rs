//! Players join, change their data, save and leave.

use playervault::{Error, ErrorKind, Pending};

use crate::facts::Start;
use crate::game::{MOVE_COUNT, MOVES, PLAYERS};
use crate::reached::Case;
use crate::server::{Server, Visit};
use crate::world::World;

pub fn join(world: &mut World) {
    let (server, player) = (world.any_server(), world.rng.u64(PLAYERS));
    join_unless_crowded(world, server, player);
}

pub fn join_unless_crowded(world: &mut World, server: usize, player: u64) {
    let visits = world.servers.iter().flat_map(|server| &server.visits);
    let sessions = visits.filter(|visit| world.facts.writers[visit.writer].player == player);
    // A crowd of waiting sessions would only time out.
    if sessions.count() < 2 {
        join_on(world, server, player);
    }
}

pub fn join_on(world: &mut World, server: usize, player: u64) {
    let server = &mut world.servers[server];
    let writer = world.facts.new_writer(player, Start::Unseen, &server.name);
    let session = server.join(player);
    server.visits.push(Visit { writer, session });
}

pub fn make_a_move(world: &mut World) {
    if let Some((_, visit)) = world.any_visit() {
        move_in(world, &visit);
    }
}

pub fn move_in(world: &mut World, Visit { writer, session }: &Visit) {
    let next = (*writer, world.facts.writers[*writer].moves_made + 1);
    let moved = session.transact(|tx| {
        tx.push(MOVES, next)?;
        tx.update(MOVE_COUNT, |count| count + 1)
    });
    match moved.as_ref().map_err(Error::kind) {
        Ok(_) => {
            world.facts.note(format!("move {next:?}"));
            world.facts.writers[*writer].moves_made += 1;
            world.facts.reached.count_if(session.has_errored(), Case::PlayOnDefaults);
        }
        Err(ErrorKind::Closed | ErrorKind::LockLost) => {}
        Err(_) => panic!("a move was refused: {moved:?}"),
    }
}

pub fn save(world: &mut World) {
    if let Some((_, visit)) = world.any_visit() {
        save_in(world, &visit);
    }
}

pub fn save_in(world: &mut World, visit: &Visit) {
    expect_durable(world, visit, "a save", visit.session.save());
}

/// Sessions that are still loading leave too.
pub fn leave(world: &mut World) {
    let server = world.any_server();
    if let Some(visit) = world.rng.choice(&world.servers[server].visits).cloned() {
        leave_in(world, &visit);
    }
}

fn leave_in(world: &mut World, visit: &Visit) {
    let left = visit.session.leave();
    if !visit.session.has_errored() {
        expect_durable(world, visit, "a leave", left);
    }
}

/// The new session does not wait for the old one's final save.
pub fn rejoin_elsewhere(world: &mut World) {
    let Some((_, visit)) = world.any_visit() else { return };
    leave_in(world, &visit);
    let server = world.any_server();
    join_on(world, server, world.facts.writers[visit.writer].player);
}

/// The old session does not leave unless it is asked to.
pub fn take_elsewhere(world: &mut World) {
    let Some((server, visit)) = world.any_visit() else { return };
    let other = (server + 1) % world.servers.len();
    join_unless_crowded(world, other, world.facts.writers[visit.writer].player);
}

/// The game may make a last move, and may leave before the grace is over.
pub fn answer_a_release_request(world: &mut World, visit: &Visit) {
    if world.rng.bool() {
        let before = world.facts.last_move(visit.writer);
        move_in(world, visit);
        let has_moved = world.facts.last_move(visit.writer) != before;
        world.facts.reached.count_if(has_moved, Case::MoveInGrace);
    }
    if world.rng.bool() {
        leave_in(world, visit);
    }
}

/// The session goes on as a new writer, so that a move on its default data shows if it is stored.
pub fn retry_a_load(world: &mut World) {
    let server = world.any_server();
    let Server { name, visits, .. } = &mut world.servers[server];
    let Some(visit) = visits.iter_mut().find(|visit| visit.session.has_errored()) else { return };
    drop(visit.session.retry_load());
    if !visit.session.has_loaded() {
        let player = world.facts.writers[visit.writer].player;
        visit.writer = world.facts.new_writer(player, Start::Unseen, name);
        world.facts.writers[visit.writer].is_retry = true;
    }
}

fn expect_durable(world: &mut World, visit: &Visit, what: &'static str, pending: Pending<()>) {
    let last = world.facts.last_move(visit.writer);
    world.facts.note(format!("{what} of {last:?} is asked for"));
    world.when_over(pending, move |facts, outcome| match outcome {
        Ok(()) => {
            facts.acknowledge(last, what);
            facts.reached.count_if(last.1 > 0, Case::AcknowledgedSave);
        }
        Err(error) => facts.note_error(&format!("{what} of {last:?}"), &error),
    });
}
