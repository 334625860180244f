//! The shop sends a receipt again that a salvage has listed as lost.

use super::damage::{Part, flip_entry, salvage};
use crate::support::*;

/// Version 1 has nothing, and version 2 the purchase `a`, whose entries of these kinds are lost.
fn salvaged_without(kinds: &[&str]) -> Server {
    let server = Server::start();
    server.store_coins(0);
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("a")).done();
    ada.leave().done();
    drop(ada);
    let (clock, files) = (server.clock.clone(), server.stop());
    kinds.iter().for_each(|kind| flip_entry(files.path(), kind, 0, Part::Value));
    Server::on(salvage(files.path()).0, &clock)
}

#[track_caller]
fn assert_given_once(server: &Server) {
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("a")).done();
    assert_eq!(coins(&ada), 100);
}

#[test]
fn it_is_not_granted_twice_if_its_numbered_entry_is_lost_too() {
    let server = salvaged_without(&["receipts", "ledger"]);
    let ada = server.join(ADA);
    let refusal = server.players.process_receipt(coin_pack("a")).failure();
    assert!(refusal.reason.to_string().contains("lost whether this id was granted"), "{refusal}");
    assert_eq!(coins(&ada), 100);
    server.players.process_receipt(coin_pack("b")).done();
    assert_eq!(coins(&ada), 200);
}

#[test]
fn it_is_delivered_after_a_restore_to_before_it() {
    let server = salvaged_without(&["receipts"]);
    server.players.store().restore(ADA_KEY, At::Version(1)).done();
    assert_given_once(&server);
}
