use playervault::EventKind;

use crate::support::*;

#[track_caller]
fn assert_deferred(server: &Server, id: &str) {
    let not_yet = server.players.process_receipt(coin_pack(id)).failure();
    assert_eq!((not_yet.reason.kind(), not_yet.recorded), (ErrorKind::NotLoaded, true));
}

// Guards against a receipt that arrives with the join being put off until some later visit.
#[apply(on_every_backend)]
fn a_receipt_waits_for_the_load_though_nobody_else_does() {
    let server = Server::start();
    let (held, ada) = server.stall(|| server.players.join(ADA));
    let mut receipt = server.players.process_receipt(coin_pack("r"));
    server.run_until(|| server.players.purchase("r").done());
    server.assert_waiting(&mut receipt);
    held.lift();
    receipt.done();
    assert_eq!((coins(&ada), server.saved_coins()), (100, Some(100)));
}

#[apply(on_every_backend)]
fn a_receipt_stops_waiting_when_the_player_leaves() {
    let server = Server::start();
    let (held, ada) = server.stall(|| server.players.join(ADA));
    let receipt = server.players.process_receipt(coin_pack("r"));
    server.run_until(|| server.players.purchase("r").done());
    let left = ada.leave();
    assert!(receipt.failure().recorded);
    held.lift();
    left.done();
    assert_eq!(coins(&server.join(ADA)), 100);
}

#[apply(on_every_backend)]
fn a_recorded_receipt_arrives_at_the_next_load_without_being_sent_again() {
    let server = Server::start();
    assert_deferred(&server, "a");
    assert_deferred(&server, "b");
    let server = server.restart();
    let ada = server.join(ADA);
    assert_eq!((coins(&ada), server.saved_coins()), (200, Some(200)));
    let delivered = server.events().into_iter().filter_map(|event| match event {
        EventKind::Delivered(receipt) => Some(receipt.id),
        _ => None,
    });
    assert_eq!(delivered.collect::<Vec<_>>(), ["a", "b"]);
}

#[apply(on_every_backend)]
fn default_data_takes_no_purchases() {
    let server = Server::start();
    let errored = server.join_errored();
    assert_deferred(&server, "a");
    assert_eq!(coins(&errored), 0);

    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("b")).done();
    assert_eq!((coins(&errored), coins(&ada)), (0, 200));
}

#[apply(on_every_backend)]
fn a_receipt_sent_to_the_wrong_server_is_granted_only_through_the_right_one() {
    let server = Server::start();
    let elsewhere = server.neighbour();
    let ada = server.join(ADA);
    assert_deferred(&elsewhere, "r");
    server.players.process_receipt(coin_pack("r")).done();
    elsewhere.players.process_receipt(coin_pack("r")).done();
    assert_eq!(coins(&ada), 100);
}
