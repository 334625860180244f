//! Players claim unique names, each in one commit with their own record.

use playervault::{Error, ErrorKind};

use super::network;
use crate::game::{self, NAMES, REGISTRY};
use crate::reached::Case;
use crate::server::{LEASE, Visit};
use crate::world::World;

/// So that several compete for each name.
const CLAIMS_PER_NAME: usize = 3;

/// Two sessions try at once, on one server or on two.
pub fn claim(world: &mut World) {
    for _ in 0..2 {
        let Some((server, visit)) = world.any_visit() else { return };
        claim_in(world, server, &visit);
    }
}

/// The server may be cut off while it has the name's key locked, and then lose that lock.
pub fn strand_a_claim(world: &mut World) {
    let Some((server, visit)) = world.any_visit() else { return };
    claim_in(world, server, &visit);
    for _ in 0..world.rng.u8(..40) {
        world.simulation.step();
    }
    network::cut_off(world, server);
    claim(world);
    world.pass(LEASE * 2);
    world.servers.iter().for_each(|server| server.connection.heal());
}

fn claim_in(world: &mut World, server: usize, Visit { writer, session }: &Visit) {
    let (facts, writer) = (&mut world.facts, *writer);
    let (player, name) = (facts.writers[writer].player, facts.claims / CLAIMS_PER_NAME);
    facts.claims += 1;
    facts.names.entry(name).or_default();
    facts.writers[writer].has_dealt = true;
    facts.note(format!("writer {writer} claims name {name}"));
    let registry = world.servers[server].vault.store(REGISTRY).unwrap();
    let claimed = session.transact_with(&registry, &game::name_key(name), move |tx, entry| {
        if entry.info().is_some() {
            return Err(Error::rejected("taken"));
        }
        entry.set(&player)?;
        tx.push(NAMES, name)
    });
    world.when_over(claimed, move |facts, outcome| match outcome {
        Ok(()) => {
            let earlier = facts.names.insert(name, Some(player)).flatten();
            assert_eq!(earlier, None, "name {name} was granted again, to player {player}");
            facts.reached.count(Case::ClaimedName, 1);
        }
        Err(error) => {
            facts.note_error(&format!("the claim of name {name} by writer {writer}"), &error);
            facts.reached.count_if(error.kind() == ErrorKind::Rejected, Case::NameWasTaken);
            facts.reached.count_if(error.kind() == ErrorKind::LockLost, Case::FencedClaim);
        }
    });
}
