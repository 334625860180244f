//! Once every fault is gone, nothing may stay stuck, locked or undelivered.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use playervault::{Cause, Paging, Receipt};

use crate::game::PLAYERS;
use crate::history::latest;
use crate::reached::Case;
use crate::server::{Server, Settings};
use crate::world::World;

pub fn heal_and_settle_accounts(world: &mut World) {
    heal(world);
    world.audit();
    let goods_before = all_goods(world);

    // The old servers keep running, so a lock that one of them has leaked does not lapse.
    let last = world.new_server(Settings::RELIABLE);
    let sessions: Vec<_> = PLAYERS.map(|player| last.players.join(player)).collect();
    sessions.iter().for_each(|session| world.finish(session.loaded()));
    sessions.iter().for_each(|session| world.finish(session.save()));
    world.audit();
    let ledger = check_ledger(world, &last);
    let goods = all_goods(world);
    world.facts.reached.count(Case::LateDelivery, goods.len() - goods_before.len());

    ledger.into_iter().for_each(|receipt| _ = world.finish(last.players.process_receipt(receipt)));
    world.finish(last.vault.compact());
    let findings = world.finish(last.vault.verify());
    assert!(findings.is_sound(), "{findings:?}");
    world.finish(last.vault.shutdown(Duration::from_secs(30)));

    world.crash();
    world.recover();
    world.audit();
    assert_eq!(all_goods(world), goods, "receipts that were sent again changed the goods");
    count_what_the_history_shows(world);
}

fn heal(world: &mut World) {
    world.mend_disk();
    // Moves a stop that has not been met out of reach.
    world.simulation.disk().stop_after(u64::MAX);
    for server in &world.servers {
        server.connection.heal();
        server.handlers_are_broken.store(false, Ordering::Relaxed);
        server.visits.iter().for_each(|visit| drop(visit.session.leave()));
    }
    // Twice, as a forced lock makes its write only once it has been observed.
    world.pass(Duration::from_secs(30));
    world.pass(Duration::from_secs(30));
    assert_eq!(world.awaited.len(), 0, "requests are stuck");
    assert!(world.servers.iter().all(|server| server.visits.is_empty()), "sessions are stuck");
}

fn all_goods(world: &World) -> BTreeSet<(u64, String)> {
    let goods_of = |player| latest(&world.history, player).goods;
    PLAYERS.flat_map(|player| goods_of(player).into_iter().map(move |id| (player, id))).collect()
}

/// The ledger and the goods must match one to one. Returns the ledger's receipts.
fn check_ledger(world: &mut World, server: &Server) -> Vec<Receipt> {
    let (mut entries, mut receipts) = (BTreeSet::new(), Vec::new());
    for player in PLAYERS {
        for purchase in world.finish(server.players.purchases(player, Paging::first(10_000))).items
        {
            let id = &purchase.receipt.id;
            assert!(entries.insert((player, id.clone())), "{id} is in the ledger twice");
            assert!(purchase.granted, "dropped purchase: {id} is still pending");
            receipts.push(purchase.receipt);
        }
    }
    let lost = world.facts.recorded.difference(&entries).next();
    assert_eq!(lost, None, "dropped purchase: it was recorded, and is not in the ledger");
    assert_eq!(all_goods(world), entries, "the goods are not those of the ledger");
    receipts
}

fn count_what_the_history_shows(World { history, facts, .. }: &mut World) {
    for (player, versions) in history {
        let is_there = |number| versions.iter().any(|version| version.info.version() == number);
        for info in versions.iter().map(|version| &version.info) {
            let number = info.version();
            let stands_alone = !is_there(number - 1) && !is_there(number + 1);
            let is_pinned = facts.pinned.contains(&(*player, number));
            facts.reached.count_if(is_pinned && stands_alone, Case::KeptByPin);
            facts.reached.count_if(info.causes().contains(Cause::Autosave), Case::Autosave);
        }
    }
}
