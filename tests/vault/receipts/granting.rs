use playervault::{Cause, EventKind, Player, Receipt};

use crate::support::*;

#[apply(on_every_backend)]
fn granted_follows_the_save_of_the_goods() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let _ada = server.join(ADA);
    let held = server.inject(Fault::hold(Requests::Writes).on_key(ADA_KEY));
    let mut first = server.players.process_receipt(coin_pack("r").with_quantity(3));
    await_hits(&held, 1);
    let mut again = server.players.process_receipt(coin_pack("r"));
    server.assert_waiting(&mut first);
    server.assert_waiting(&mut again);
    assert!(!neighbour.players.purchase("r").done().unwrap().granted);
    assert!(!server.events().iter().any(|event| matches!(event, EventKind::Delivered(_))));

    held.lift();
    first.done();
    assert_eq!(neighbour.saved_coins(), Some(300));
    again.done();
    assert!(info(server.players.store(), ADA_KEY).causes().contains(Cause::Purchase));
    let events = server.events();
    assert!(matches!(&events[..], [EventKind::Saved(1), EventKind::Delivered(r)] if r.id == "r"));
}

#[apply(on_every_backend)]
fn a_receipt_whose_save_fails_is_granted_later_without_new_goods() {
    let server = Server::start();
    let ada = server.join(ADA);
    server.inject(Fault::fail_before(Requests::Writes).on_key(ADA_KEY));
    for _ in 0..2 {
        let not_yet = server.players.process_receipt(coin_pack("r")).failure();
        assert_eq!((not_yet.reason.kind(), not_yet.recorded), (ErrorKind::Unavailable, true));
    }
    server.heal();
    server.players.process_receipt(coin_pack("r")).done();
    assert_eq!((coins(&ada), server.saved_coins()), (100, Some(100)));
}

#[apply(on_every_backend)]
fn a_receipt_that_cannot_be_recorded_gives_nothing() {
    let server = Server::start();
    let ada = server.join(ADA);
    server.inject(Fault::fail_before(Requests::Writes).times(ATTEMPTS));
    assert!(!server.players.process_receipt(coin_pack("r")).failure().recorded);
    assert_eq!((coins(&ada), server.players.purchase("r").done()), (0, None));
}

#[apply(on_every_backend)]
fn goods_go_to_the_character_that_was_named_first() {
    let server = Server::start();
    let mage = Player::with_slot(ADA, "mage");
    let (main, character) = (server.join(ADA), server.join(&mage));
    server.players.process_receipt(Receipt::new("r", mage, "coins")).done();
    server.players.process_receipt(coin_pack("r")).done();
    assert_eq!((coins(&main), coins(&character)), (0, 100));
}

#[apply(on_every_backend)]
fn a_malformed_receipt_is_refused_and_not_recorded() {
    let server = Server::start();
    let bad = [
        (coin_pack(""), "receipt id"),
        (coin_pack(&"x".repeat(256)), "limit of 255"),
        (Receipt::new("r", "", "coins"), "player id"),
        (Receipt::new("r", ADA, ""), "product"),
        (coin_pack("r").with_quantity(0), "quantity"),
        (coin_pack("r").with_payload(document(json!("x".repeat(1 << 16)))), "payload"),
    ];
    for (receipt, cause) in bad {
        let refused = server.players.process_receipt(receipt).failure();
        assert!(!refused.recorded);
        assert_error(refused.reason, ErrorKind::InvalidInput, cause);
    }
    assert_eq!(server.players.purchase("r").done(), None);
}
