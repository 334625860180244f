//! A shop that sends its receipts to any server, any number of times.

use std::sync::atomic::Ordering;
use std::time::Duration;

use playervault::testing::{Fault, Requests};
use playervault::{ErrorKind, Receipt};

use crate::game::{self, PLAYERS, PRODUCTS};
use crate::reached::Case;
use crate::world::World;

pub fn buy(world: &mut World) {
    let (server, player) = match world.any_player().filter(|_| world.rng.u8(..4) > 0) {
        Some((server, visit)) => (server, world.facts.writers[visit.writer].player),
        None => (world.any_server(), world.rng.u64(PLAYERS)),
    };
    let receipt = new_receipt(world, player);
    send(world, server, player, receipt);
}

/// To several servers at once.
pub fn send_again(world: &mut World) {
    let Some((player, receipt)) = recent_receipt(world) else { return };
    for _ in 0..world.rng.u8(1..4) {
        let server = world.any_server();
        send(world, server, player, receipt.clone());
    }
}

/// The second copy finds the goods in memory, but not yet in a save.
pub fn send_again_while_saves_fail(world: &mut World) {
    let Some((server, visit)) = world.any_player() else { return };
    let player = world.facts.writers[visit.writer].player;
    let fault = Fault::fail_before(Requests::Writes).on_key(game::key(player)).times(2);
    world.servers[server].connection.inject(fault);
    let receipt = new_receipt(world, player);
    send(world, server, player, receipt.clone());
    send(world, server, player, receipt);
    world.pass(Duration::from_millis(50));
}

/// Whichever player the id is recorded for first must be the only one to get its goods.
pub fn send_for_another_player(world: &mut World) {
    let Some((player, receipt)) = recent_receipt(world) else { return };
    let (server, other) = (world.any_server(), (player + 1) % PLAYERS.end);
    send(world, server, other, Receipt::new(receipt.id, other, receipt.product));
}

/// It may overtake its receipt, and may come more than once.
pub fn refund(world: &mut World) {
    let Some((_, Receipt { id, .. })) = recent_receipt(world) else { return };
    let server = world.any_server();
    world.facts.note(format!("{id} is refunded on {}", world.servers[server].name));
    world.facts.refunds.entry(id.clone()).or_default();
    let refunded = world.servers[server].players.refund(&id);
    world.when_over(refunded, move |facts, outcome| match outcome {
        Ok(_) => _ = facts.refunds.insert(id.clone(), true),
        Err(error) => facts.note_error(&format!("the refund of {id}"), &error),
    });
}

pub fn break_or_fix_handlers(world: &mut World) {
    let server = world.any_server();
    world.servers[server].handlers_are_broken.fetch_not(Ordering::Relaxed);
}

fn new_receipt(world: &mut World, player: u64) -> Receipt {
    let id = format!("order-{}", world.facts.sent.len());
    Receipt::new(id, player, world.rng.choice(PRODUCTS).unwrap())
}

fn recent_receipt(world: &mut World) -> Option<(u64, Receipt)> {
    let reach = if world.rng.bool() { 2 } else { usize::MAX };
    world.rng.choice(world.facts.sent.iter().rev().take(reach)).cloned()
}

fn send(world: &mut World, server: usize, player: u64, receipt: Receipt) {
    let (server, order) = (&world.servers[server], (player, receipt.id.clone()));
    world.facts.note(format!("{order:?} is sent to {}", server.name));
    world.facts.sent.push((player, receipt.clone()));
    let was_granted = world.facts.granted.contains(&order);
    world.when_over(server.players.process_receipt(receipt), move |facts, answer| match answer {
        Ok(_) => {
            facts.note(format!("{order:?} is granted"));
            facts
                .reached
                .count(if was_granted { Case::DuplicateReceipt } else { Case::Granted }, 1);
            facts.recorded.insert(order.clone());
            facts.granted.insert(order.clone());
        }
        Err(not_yet) => {
            facts.note_error(&format!("{order:?}"), &not_yet.reason);
            facts.recorded.extend(not_yet.recorded.then(|| order.clone()));
            if not_yet.reason.kind() == ErrorKind::InvalidInput {
                let mut same_id = facts.sent.iter().filter(|(_, sent)| sent.id == order.1);
                assert!(same_id.any(|(other, _)| *other != player), "{order:?}: {not_yet}");
                facts.reached.count(Case::MisaddressedReceipt, 1);
            }
        }
    });
}
