use playervault::{Players, Receipt};

use crate::support::*;

// Guards against an old receipt being granted again once it falls out of a capped history.
#[apply(on_every_backend)]
fn one_id_is_granted_once_from_many_threads_after_a_restart_and_after_1000_newer_ones() {
    let server = Server::start();
    let ada = server.join(ADA);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| server.players.process_receipt(coin_pack("old")).done());
        }
    });
    assert_eq!(coins(&ada), 100);
    drop(ada);

    let server = server.restart();
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("old")).done();
    assert_eq!(coins(&ada), 100);

    let send = |id: u32| server.players.process_receipt(coin_pack(&id.to_string()));
    (0..1000).map(send).collect::<Vec<_>>().into_iter().for_each(|receipt| _ = receipt.done());
    ada.leave().done();
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("old")).done();
    assert_eq!(coins(&ada), 100 * 1001);
}

#[apply(on_every_backend)]
fn an_id_belongs_to_one_player_product_and_store_for_good() {
    let server = Server::start();
    let (ada, bob) = (server.join(ADA), server.join(2));
    let other_game = Players::builder(&server.vault, "OtherGame").build().unwrap();
    server.players.process_receipt(coin_pack("r")).done();
    let clashes = [
        server.players.process_receipt(Receipt::new("r", 2, "coins")),
        server.players.process_receipt(Receipt::new("r", ADA, "fails")),
        other_game.process_receipt(coin_pack("r")),
    ];
    for clash in clashes {
        assert_error(clash.failure().reason, ErrorKind::InvalidInput, "already belongs");
    }
    assert_eq!((coins(&ada), coins(&bob)), (100, 0));
    assert_eq!(other_game.purchase("r").done(), None);
}

#[apply(on_every_backend)]
fn two_servers_that_record_at_once_lose_and_double_nothing() {
    for (other_id, expected) in [("r", 100), ("other", 200)] {
        let server = Server::start();
        let (held, slow) = server.stall(|| server.players.process_receipt(coin_pack("r")));
        assert!(server.neighbour().players.process_receipt(coin_pack(other_id)).failure().recorded);
        held.lift();
        assert!(slow.failure().recorded);
        assert_eq!(coins(&server.join(ADA)), expected);
    }
}

#[apply(on_every_backend)]
fn goods_that_a_crash_took_come_again_once() {
    let server = Server::mortal();
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("saved")).done();
    server.inject(Fault::fail_before(Requests::Writes).on_key(ADA_KEY));
    server.players.process_receipt(coin_pack("unsaved")).failure();
    let report = server.vault.shutdown(MILLISECOND).failure();
    assert_eq!(report.unsaved()[0].delivered, ["unsaved"]);
    drop(ada);

    let server = server.restart();
    server.outlast_the_dead();
    assert_eq!(server.saved_coins(), Some(100));
    assert_eq!(coins(&server.join(ADA)), 200);
}

#[apply(on_every_backend)]
fn a_displaced_session_grants_nothing() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let _old = server.join(ADA);
    neighbour.seize_ada().unlock().done();
    let not_yet = server.players.process_receipt(coin_pack("r")).failure();
    assert_eq!((not_yet.reason.kind(), not_yet.recorded), (ErrorKind::LockLost, true));
    assert_eq!(coins(&neighbour.join(ADA)), 100);
}

#[apply(on_every_backend)]
fn receipts_that_race_with_server_hops_and_faults_all_arrive_once() {
    let first = Server::start();
    let servers = [&first, &first.neighbour()];
    let mut rng = fastrand::Rng::with_seed(3);
    for id in 0..60 {
        let host = servers[rng.usize(..2)];
        let fail = if rng.bool() { Fault::fail_before } else { Fault::fail_after };
        host.inject(fail(Requests::Writes).times(rng.usize(..ATTEMPTS)));
        let ada = host.players.join(ADA);
        let sent = [id, rng.u64(..=id)]
            .map(|id| servers[rng.usize(..2)].players.process_receipt(coin_pack(&id.to_string())));
        if rng.bool() {
            ada.loaded().done();
        }
        ada.leave().done();
        for receipt in sent {
            assert!(receipt.outcome().err().is_none_or(|not_yet| not_yet.recorded));
        }
        host.heal();
    }
    assert_eq!(coins(&first.join(ADA)), 6000);
}
