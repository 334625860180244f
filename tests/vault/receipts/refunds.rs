use playervault::{EventKind, PlayersBuilder, Refunded};

use crate::support::*;

/// Takes back less than was given, so that "given and taken" differs from "never given".
fn refunding(game: PlayersBuilder) -> PlayersBuilder {
    game.refund("coins", |tx, _| tx.update(COINS, |coins| coins - 99))
}

fn coins_at_next_load(server: &Server) -> u64 {
    let ada = server.join(ADA);
    let loaded = coins(&ada);
    ada.leave().done();
    loaded
}

#[apply(on_every_backend)]
fn a_refund_applies_once_and_at_once_from_any_server() {
    let server = Server::start().playing(refunding);
    let (neighbour, ada) = (server.neighbour(), server.join(ADA));
    server.players.process_receipt(coin_pack("a")).done();
    for sent in
        [neighbour.players.refund("a"), neighbour.players.refund("a"), server.players.refund("a")]
    {
        assert_eq!(sent.done(), Refunded::AfterTheReceipt);
    }
    server.await_without_time(|| (server.saved_coins() == Some(1)).then_some(()));
    server.players.process_receipt(coin_pack("a")).done();
    ada.leave().done();
    assert_eq!(coins_at_next_load(&server), 1);
    assert!(server.players.purchase("a").done().unwrap().refunded);
}

#[apply(on_every_backend)]
fn a_refund_before_the_grant_or_the_receipt_gives_nothing_and_needs_no_handler() {
    let server = Server::start();
    server.players.process_receipt(coin_pack("pending")).failure();
    assert_eq!(server.players.refund("pending").done(), Refunded::AfterTheReceipt);
    assert_eq!(server.players.refund("unseen").done(), Refunded::BeforeTheReceipt);
    assert_eq!(server.players.purchase("unseen").done(), None);
    let ada = server.join(ADA);
    for id in ["pending", "unseen"] {
        server.players.process_receipt(coin_pack(id)).done();
        server.players.refund(id).done();
    }
    ada.leave().done();
    assert_eq!(coins_at_next_load(&server), 0);
    assert!(
        !server
            .events()
            .iter()
            .any(|event| matches!(event, EventKind::Delivered(_) | EventKind::DeliveryFailed(..)))
    );
}

#[apply(on_every_backend)]
fn a_refund_works_offline_and_survives_any_restore() {
    let server = Server::start().playing(refunding);
    server.store_coins(1000);
    server.players.process_receipt(coin_pack("a")).failure();
    assert_eq!(coins_at_next_load(&server), 1100);
    server.players.refund("a").done();
    assert_eq!(coins_at_next_load(&server), 1001);
    for (version, coins) in [(2, 1001), (1, 1000), (3, 1001)] {
        server.players.store().restore(ADA_KEY, At::Version(version)).done();
        assert_eq!(coins_at_next_load(&server), coins, "after restoring {version}");
    }
}

#[apply(on_every_backend)]
fn a_refund_without_a_handler_stays_pending_and_blocks_nothing() {
    let server = Server::start();
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("a")).done();
    server.players.refund("a").done();
    server.players.process_receipt(coin_pack("b")).done();
    ada.leave().done();
    assert_eq!(server.saved_coins(), Some(200));
    assert_eq!(coins_at_next_load(&server.playing(refunding)), 101);
}

#[apply(on_every_backend)]
fn a_refunded_receipt_is_granted_while_the_player_is_away_so_that_the_shop_stops() {
    let server = Server::start();
    server.players.process_receipt(coin_pack("pending")).failure();
    for id in ["pending", "early"] {
        server.players.refund(id).done();
        server.players.process_receipt(coin_pack(id)).done();
    }
    assert_eq!(coins(&server.join(ADA)), 0);
}
