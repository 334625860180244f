//! Operators take a player's lock by force. Unlike a session's saves, their last write names no
//! revision, so only the lock's id stands between it and another's data.

use playervault::{ErrorKind, LockOptions, Pending};

use crate::facts::{Facts, Start};
use crate::game::{self, PLAYERS, Save};
use crate::reached::Case;
use crate::world::World;

/// From every server at once, so that they displace each other.
pub fn edit(world: &mut World) {
    let player = world.rng.u64(PLAYERS);
    (0..world.servers.len()).for_each(|server| edit_from(world, server, player));
}

fn edit_from(world: &mut World, server: usize, player: u64) {
    let server = &world.servers[server];
    let writer = world.facts.new_writer(player, Start::Unseen, &server.name);
    let by_force = LockOptions::default().force();
    let mut locking = server.players.store().lock_with::<Save>(&game::key(player), by_force);
    let mut unlocking: Option<Pending<u64>> = None;
    world.awaited.push(Box::new(move |facts| {
        let outcome = match locking.try_take() {
            Some(Ok((lock, save))) => {
                let save = with_a_move(facts, writer, save.unwrap_or_default());
                unlocking = Some(lock.unlock_with(&save));
                None
            }
            Some(Err(error)) => Some(Err(error)),
            None => unlocking.as_mut().and_then(Pending::try_take),
        };
        match &outcome {
            Some(Ok(_)) => facts.acknowledge((writer, 1), "an unlock"),
            Some(Err(error)) => {
                facts.note_error(&format!("writer {writer} has given up"), error);
                let was_fenced = error.kind() == ErrorKind::LockLost;
                facts.reached.count_if(was_fenced, Case::FencedUnlock);
            }
            None => {}
        }
        outcome.is_some()
    }));
}

fn with_a_move(facts: &mut Facts, writer: usize, mut save: Save) -> Save {
    let at = facts.note(format!("writer {writer} has forced the lock"));
    facts.writers[writer].start = Start::Loaded { at, moves: save.moves.clone() };
    facts.writers[writer].moves_made = 1;
    save.moves.push((writer, 1));
    save.move_count += 1;
    save
}
