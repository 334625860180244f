use crate::support::*;

/// Version 1 has the purchase `a`, version 2 also `b`, and version 3 has spent all but 30 coins.
fn after_two_purchases() -> Server {
    let server = Server::start();
    let ada = server.join(ADA);
    for id in ["a", "b"] {
        server.players.process_receipt(coin_pack(id)).done();
    }
    ada.set(COINS, 30).unwrap();
    ada.leave().done();
    assert_eq!(info(server.players.store(), ADA_KEY).version(), 3);
    server
}

#[apply(on_every_backend)]
fn a_whole_restore_delivers_later_purchases_again_and_its_undo_does_not_double_them() {
    let server = after_two_purchases();
    server.players.store().restore(ADA_KEY, At::Version(1)).done();
    let granted = ["a", "b"].map(|id| server.players.purchase(id).done().unwrap().granted);
    assert_eq!((granted, server.saved_coins()), ([true, false], Some(100)));

    let server = server.restart();
    for _ in 0..2 {
        assert_eq!(coins(&server.join(ADA)), 200);
    }
    server.players.store().restore(ADA_KEY, At::Version(3)).done();
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("b")).done();
    assert_eq!(coins(&ada), 30);
}

#[apply(on_every_backend)]
fn a_path_restore_delivers_nothing_again() {
    let server = after_two_purchases();
    server.players.store().restore_path(ADA_KEY, At::Version(1), COINS).done();
    assert_eq!(coins(&server.join(ADA)), 100);
    assert!(server.players.purchase("b").done().unwrap().granted);
}

#[apply(on_every_backend)]
fn overwriting_or_removing_a_player_delivers_nothing_again() {
    let server = after_two_purchases();
    server.store_coins(7);
    assert_eq!(coins(&server.join(ADA)), 7);
    server.players.store().remove(ADA_KEY).done();
    assert_eq!(coins(&server.join(ADA)), 0);
}
