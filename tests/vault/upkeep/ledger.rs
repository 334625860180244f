//! A receipt is in three entries, and a salvage may lose any of them.

use playervault::{Paging, Receipt};

use super::damage::{Part, flip_entry, remove_index, salvage};
use crate::support::*;

/// Each is worth its own power of two, so that the coins tell which were given, and how often.
fn receipt(number: usize) -> Receipt {
    let mut receipt = coin_pack(&format!("order-{number}"));
    receipt.quantity = 1 << number;
    receipt
}

/// Receipts 0 and 1 are granted, and 2 and 3 wait for Ada to come back.
fn with_four_receipts() -> Server {
    let server = Server::start();
    let ada = server.join(ADA);
    for number in [0, 1] {
        server.players.process_receipt(receipt(number)).done();
    }
    ada.leave().done();
    for number in [2, 3] {
        assert!(server.players.process_receipt(receipt(number)).failure().recorded);
    }
    server
}

fn each_purchase_comes_once(kind: &str, victim: usize, part: Part, has_index: bool) {
    let case = format!("{part:?} of {kind} entry {victim}, index: {has_index}");
    let server = with_four_receipts();
    let (clock, files) = (server.clock.clone(), server.stop());
    flip_entry(files.path(), kind, victim, part);
    if !has_index {
        remove_index(files.path());
    }
    let (new, findings) = salvage(files.path());

    let server = Server::on(new, &clock);
    let ada = server.join(ADA);
    // Only the receipt itself says what was bought, so the shop has to send that again.
    let forgotten = if kind == "receipts" && victim >= 2 { 100 << victim } else { 0 };
    assert_eq!(coins(&ada), 1500 - forgotten, "{case}");
    let is_listed = findings.losses.iter().any(|loss| loss.key() == receipt(victim).id);
    assert!(kind != "receipts" || is_listed || findings.has_unknown_losses, "{case}");

    for number in [4, 0, 1, 2, 3, 4] {
        server.players.process_receipt(receipt(number)).done();
    }
    assert_eq!(coins(&ada), 3100, "{case}");
    ada.leave().done();
    assert_eq!(coins(&server.join(ADA)), 3100, "{case}");
    let purchases = server.players.purchases(ADA, Paging::first(10)).done().items;
    assert_eq!(purchases.iter().map(|purchase| purchase.granted).collect::<Vec<_>>(), [true; 5]);
}

fn survives_damage_to(kind: &str) {
    for victim in 0..4 {
        for (part, has_index) in [(Part::Value, true), (Part::Key, true), (Part::Key, false)] {
            each_purchase_comes_once(kind, victim, part, has_index);
        }
    }
}

#[test]
fn damage_to_the_receipt() {
    survives_damage_to("receipts");
}

#[test]
fn damage_to_its_numbered_entry() {
    survives_damage_to("ledger");
}

#[test]
fn damage_to_the_end_of_the_ledger() {
    survives_damage_to("ledger-ends");
}

#[test]
fn a_player_restored_to_before_a_lost_receipt_loads_and_gets_the_later_ones() {
    let server = with_four_receipts();
    let (clock, files) = (server.clock.clone(), server.stop());
    flip_entry(files.path(), "receipts", 1, Part::Value);
    let server = Server::on(salvage(files.path()).0, &clock);
    server.players.store().restore(ADA_KEY, At::Version(1)).done();
    assert_eq!(coins(&server.join(ADA)), 100 + 400 + 800);
}

#[test]
fn losing_all_three_entries_of_a_receipt_drops_no_later_purchase() {
    let server = with_four_receipts();
    let (clock, files) = (server.clock.clone(), server.stop());
    for kind in ["receipts", "ledger", "ledger-ends"] {
        flip_entry(files.path(), kind, 1, Part::Value);
    }
    let (new, findings) = salvage(files.path());
    assert!(findings.losses.iter().any(|loss| loss.key() == receipt(1).id));
    let server = Server::on(new, &clock);
    let ada = server.join(ADA);
    server.players.process_receipt(receipt(4)).done();
    assert_eq!(coins(&ada), 3100);
}
