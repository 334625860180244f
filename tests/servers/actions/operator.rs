//! An operator works on the store while the game goes on.

use playervault::Store;

use crate::facts::Start;
use crate::game::{self, PLAYERS, Save};
use crate::reached::Case;
use crate::world::World;

/// A plain write. It gets past only a lapsed lock, whose holder must then be fenced.
pub fn edit(world: &mut World) {
    let player = world.rng.u64(PLAYERS);
    let store = store_of(world, player);
    let writer = world.facts.new_writer(player, Start::Operator, "an operator's desk");
    world.facts.writers[writer].moves_made = 1;
    let edit = store.update(&game::key(player), move |save: Option<Save>| {
        let mut save = save?;
        save.moves.push((writer, 1));
        save.move_count += 1;
        Some(save)
    });
    world.when_over(edit, move |facts, outcome| match outcome {
        Ok(Some(_)) => {
            facts.acknowledge((writer, 1), "an edit");
            facts.reached.count(Case::OperatorEdit, 1);
        }
        Ok(None) => {}
        Err(error) => facts.note_error("an edit", &error),
    });
}

pub fn compact(world: &mut World) {
    let server = world.any_server();
    world.facts.note("compaction is asked for".into());
    world.when_over(world.servers[server].vault.compact(), |facts, outcome| match outcome {
        Ok(done) => facts.reached.count_if(done.versions_dropped > 0, Case::DroppedVersions),
        Err(error) => facts.note_error("compaction", &error),
    });
}

/// Only a pin on an even version is relied on. Unpins take odd ones, so that the two never race.
pub fn pin(world: &mut World) {
    let Some((player, version)) = any_saved_version(world) else { return };
    let pinned = store_of(world, player).pin(&game::key(player), version);
    world.when_over(pinned, move |facts, outcome| match outcome {
        Ok(()) => {
            facts.note(format!("version {version} of player {player} is pinned"));
            facts.pinned.extend((version % 2 == 0).then_some((player, version)));
        }
        Err(error) => facts.note_error("a pin", &error),
    });
}

pub fn unpin(world: &mut World) {
    let Some((player, version)) = any_saved_version(world) else { return };
    let unpinned = store_of(world, player).unpin(&game::key(player), version | 1);
    world.when_over(unpinned, |facts, outcome| {
        outcome.unwrap_or_else(|error| facts.note_error("an unpin", &error));
    });
}

fn store_of(world: &mut World, player: u64) -> Store {
    let server = world.any_server();
    game::store(&world.servers[server].vault, player)
}

fn any_saved_version(world: &mut World) -> Option<(u64, u64)> {
    world.rng.choice(world.facts.saved_versions.keys()).copied()
}
