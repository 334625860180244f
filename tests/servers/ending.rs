//! Once every fault is gone, nothing may stay stuck, locked or undelivered.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use playervault::{Cause, Paging, Purchase, Receipt, ReceiptKind};

use crate::game::{HOLDERS, PLAYERS, Save};
use crate::history::latest;
use crate::invariants;
use crate::reached::Case;
use crate::server::{Server, Settings};
use crate::world::World;

pub fn heal_and_settle_accounts(world: &mut World) {
    heal(world);
    world.audit();
    let goods_before = all_goods(world);

    // The old servers keep running, so a lock that one of them has leaked does not lapse.
    let last = world.new_server(Settings::RELIABLE);
    let sessions: Vec<_> = HOLDERS.map(|player| last.join(player)).collect();
    sessions.iter().for_each(|session| world.finish(session.loaded()));
    sessions.iter().for_each(|session| world.finish(session.save()));
    world.audit();
    let ledger = check_ledger(world, &last);
    let (goods, settled) = (all_goods(world), all_saves(world));
    world.facts.reached.count(Case::LateDelivery, goods.len() - goods_before.len());

    ledger.into_iter().for_each(|receipt| _ = world.finish(last.players.process_receipt(receipt)));
    world.finish(last.vault.compact());
    let findings = world.finish(last.vault.verify());
    assert!(findings.is_sound(), "{findings:?}");
    world.finish(last.vault.shutdown(Duration::from_secs(30)));

    world.crash();
    world.recover();
    world.audit();
    assert_eq!(all_saves(world), settled, "receipts that were sent again changed the saves");
    invariants::check_balance(&world.facts, &world.history);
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

fn all_saves(world: &World) -> Vec<Save> {
    HOLDERS.map(|player| latest(&world.history, player).clone()).collect()
}

fn all_goods(world: &World) -> BTreeSet<(u64, String)> {
    let goods_of = |player| latest(&world.history, player).goods.clone();
    PLAYERS.flat_map(|player| goods_of(player).into_iter().map(move |id| (player, id))).collect()
}

/// Each entry of the ledger must have had its effect, and nothing else any. Returns the purchases.
fn check_ledger(world: &mut World, server: &Server) -> Vec<Receipt> {
    let (mut purchases, mut gifts) = (Vec::new(), Vec::new());
    for player in PLAYERS {
        for entry in world.finish(server.players.purchases(player, Paging::first(10_000))).items {
            assert!(entry.granted, "dropped: {:?} is still pending", entry.receipt);
            match entry.receipt.kind {
                ReceiptKind::Purchase => purchases.push((player, entry)),
                ReceiptKind::Gift => gifts.push(entry.receipt.id),
                _ => {}
            }
        }
    }
    check_purchases(world, &purchases);
    check_gifts(world, gifts);
    purchases.into_iter().map(|(_, purchase)| purchase.receipt).collect()
}

fn check_purchases(world: &mut World, purchases: &[(u64, Purchase)]) {
    let mut entries = BTreeSet::new();
    for (player, Purchase { receipt: Receipt { id, .. }, refunded, .. }) in purchases {
        assert!(entries.insert((*player, id.clone())), "{id} is in the ledger twice");
        let save = latest(&world.history, *player);
        let (was_given, was_taken) = (save.goods.contains(id), save.refunds.contains(id));
        assert_eq!(was_given && !was_taken, !refunded, "the goods of {id} belie the ledger");
        match world.facts.refunds.get(id) {
            Some(true) => assert!(refunded, "dropped refund: {id}"),
            Some(false) => {}
            None => assert!(!refunded, "nobody refunded {id}"),
        }
        world.facts.reached.count_if(was_taken, Case::GoodsTakenBack);
        world.facts.reached.count_if(!was_given, Case::RefundBeforeGrant);
    }
    let lost = world.facts.recorded.difference(&entries).next();
    assert_eq!(lost, None, "dropped purchase: it was recorded, and is not in the ledger");
    assert_eq!(all_goods(world).difference(&entries).next(), None, "goods without an entry");
}

/// Nothing may be left in the mail.
fn check_gifts(World { history, facts, .. }: &mut World, mut ledger: Vec<String>) {
    let saves = || PLAYERS.map(|player| latest(history, player));
    let mut arrived = Vec::from_iter(saves().flat_map(|save| save.gifts.clone()));
    arrived.sort();
    ledger.sort();
    assert_eq!(arrived, ledger, "the gifts are not those of the ledger");
    let paid =
        BTreeSet::from_iter(saves().flat_map(|save| &save.mailed).map(|parcel| &parcel.gift));
    for (id, gift) in &facts.gifts {
        let has_arrived = arrived.contains(id);
        assert!(has_arrived || !(gift.is_recorded || paid.contains(id)), "lost gift: {id}");
        match (gift.is_paid, has_arrived) {
            (true, true) => facts.reached.count(Case::DeliveredParcel, 1),
            (true, false) => facts.reached.count(Case::UndoneParcel, 1),
            (false, _) => facts.reached.count_if(has_arrived, Case::FreeGift),
        }
    }
}

fn count_what_the_history_shows(World { history, facts, .. }: &mut World) {
    for (number, trade) in facts.trades.iter().enumerate().filter(|(_, its)| !its.is_acknowledged) {
        let is_stored = latest(history, trade.players[0]).trades.contains(&number);
        facts
            .reached
            .count(if is_stored { Case::UnacknowledgedTrade } else { Case::UndoneTrade }, 1);
    }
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
