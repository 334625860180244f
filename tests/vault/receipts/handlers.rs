use playervault::{EventKind, Receipt};

use crate::support::*;

// Guards against a handler that stops halfway, leaving goods that a resend then gives again.
#[apply(on_every_backend)]
fn a_handler_that_fails_panics_or_is_missing_changes_nothing_and_blocks_no_other() {
    let server = Server::start();
    let ada = server.join(ADA);
    let broken = [
        ("fails", ErrorKind::Rejected, "out of stock"),
        ("panics", ErrorKind::Rejected, "a bug in the handler"),
        ("unknown", ErrorKind::NotFound, "no handler"),
    ];
    let failures =
        || server.events().iter().filter(|e| matches!(e, EventKind::DeliveryFailed(..))).count();
    for (product, kind, cause) in broken {
        let not_yet = server.players.process_receipt(Receipt::new(product, ADA, product)).failure();
        assert!(not_yet.recorded);
        assert_error(not_yet.reason, kind, cause);
    }
    server.players.process_receipt(coin_pack("good")).done();
    assert_eq!((coins(&ada), failures()), (100, 3));

    ada.leave().done();
    assert_eq!((coins(&server.join(ADA)), failures()), (100, 3));
    assert!(!server.players.purchase("fails").done().unwrap().granted);
}

#[apply(on_every_backend)]
fn a_stuck_purchase_arrives_once_the_game_has_its_handler() {
    let server = Server::start();
    let ada = server.join(ADA);
    let hat = Receipt::new("r", ADA, "hat").with_payload(document(json!("red hat")));
    assert!(server.players.process_receipt(hat).failure().recorded);
    server.players.process_receipt(coin_pack("later")).done();
    drop(ada);

    let server = server.restart().playing(|game| {
        game.product("hat", |tx, receipt| {
            tx.push(ITEMS, receipt.payload.as_ref().unwrap().decode()?)
        })
    });
    for _ in 0..2 {
        let expected = Save { coins: 100, items: vec!["red hat".into()] };
        assert_eq!(server.join(ADA).get(""), Ok(Some(expected)));
    }
}

#[apply(on_every_backend)]
fn a_handler_that_changes_no_data_is_still_recorded_as_delivered() {
    let server = Server::start().playing(|game| game.product("tip", |_, _| Ok(())));
    server.store_coins(0);
    let _ada = server.join(ADA);
    server.players.process_receipt(Receipt::new("r", ADA, "tip")).done();
    assert!(server.players.purchase("r").done().unwrap().granted);
}

#[apply(on_every_backend)]
fn waiting_inside_a_handler_is_an_error() {
    let server = Server::start();
    let store = server.store.clone();
    let server = server.playing(|game| game.product("slow", move |_, _| store.info("k").wait()));
    let _ada = server.join(ADA);
    let not_yet = server.players.process_receipt(Receipt::new("r", ADA, "slow")).failure();
    assert_error(not_yet.reason, ErrorKind::InvalidInput, "callback");
    // The handler owns a store, so no drop here would close the vault.
    server.shut_down();
}
