//! Players claim unique names, each in one commit with their own record.

use std::time::Duration;

use playervault::testing::{Fault, Requests};
use playervault::{Error, ErrorKind};

use crate::game::{self, NAMES, Name, REGISTRY};
use crate::reached::Case;
use crate::server::{LEASE, Visit};
use crate::world::World;

/// So that several compete for each name.
const CLAIMS_PER_NAME: usize = 3;

/// Two sessions try at once, on one server or on two.
pub fn claim(world: &mut World) {
    for _ in 0..2 {
        let Some((server, visit)) = world.any_visit() else { return };
        let name = next_name(world);
        claim_in(world, server, &visit, name);
    }
}

/// The commit is held up until the name's lock has lapsed and another server has claimed it.
pub fn strand_a_claim(world: &mut World) {
    let Some((server, visit)) = world.any_visit() else { return };
    let (name, key) = (next_name(world), game::key(world.facts.writers[visit.writer].player));
    world.servers[server].connection.inject(Fault::hold(Requests::Writes).on_key(key));
    world.servers[server].connection.inject(Fault::fail_before(Requests::Leases));
    claim_in(world, server, &visit, name);
    world.pass(LEASE + Duration::from_secs(1));
    for _ in 0..4 {
        if let Some((other, rival)) = world.any_visit().filter(|(other, _)| *other != server) {
            claim_in(world, other, &rival, name);
        }
    }
    world.pass(Duration::from_millis(100));
    world.servers.iter().for_each(|server| server.connection.heal());
}

fn next_name(world: &mut World) -> Name {
    world.facts.claims += 1;
    world.facts.claims / CLAIMS_PER_NAME
}

fn claim_in(world: &mut World, server: usize, Visit { writer, session }: &Visit, name: Name) {
    let (facts, writer) = (&mut world.facts, *writer);
    let player = facts.writers[writer].player;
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
