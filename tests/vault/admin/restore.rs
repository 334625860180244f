use playervault::admin::{PathRestore, later_deliveries};
use playervault::{Cause, EventKind};

use super::*;

#[apply(on_every_backend)]
fn a_player_who_is_online_is_saved_and_let_go_first_and_it_can_be_undone() {
    let server = obliging(Server::start());
    let (tool, [ada]) = (server.neighbour(), players(&server));
    let then = moment(&server);
    ada.set(COINS, 99).unwrap();
    let done = run(restore_ada(&tool, then));
    assert_eq!((done.effects.sessions, done.version), (1, Some(3)));
    assert_eq!(ada.set(COINS, 5).unwrap_err().kind(), ErrorKind::Closed);
    let is_request = |event: &EventKind| matches!(event, EventKind::ReleaseRequested { by } if by == "an operator");
    assert!(server.events().iter().any(is_request));
    assert_eq!(at_next_load(&server), [10]);
    let _ = run(restore_ada(&tool, done.undo));
    assert_eq!(at_next_load(&server), [99]);
}

#[apply(on_every_backend)]
fn a_holder_that_does_not_let_go_loses_its_lock_and_cannot_overwrite_the_restore() {
    let server = Server::start();
    let (tool, [ada]) = (server.neighbour(), players(&server));
    let then = moment(&server);
    let (held, _save) = server.stall(|| {
        ada.set(COINS, 99).unwrap();
        ada.save()
    });
    std::thread::scope(|scope| {
        let restore = scope.spawn(|| run(restore_ada(&tool, then)));
        server.run_until(|| restore.is_finished().then_some(()));
    });
    held.lift();
    assert_eq!(ada.leave().failure().kind(), ErrorKind::LockLost);
    assert_eq!(server.saved_coins(), Some(10));
}

#[apply(on_every_backend)]
fn a_restore_across_a_trade_is_refused_or_takes_partners_along_or_goes_alone() {
    let server = obliging(Server::start());
    let [ada, bob, cyd, dan] = players(&server);
    let (store, then) = (server.players.store(), moment(&server));
    pay(&server, &ada, &bob, 4);
    pay(&server, &bob, &cyd, 14);
    dan.set(COINS, 77).unwrap();
    ada.leave().done();
    let refusals = [
        restore_ada(&server, then).preview(|| ()).unwrap_err(),
        restore_ada(&server, then).run(|_| ()).unwrap_err(),
        PathRestore::new(store, ADA_KEY, At::Version(1), COINS).run().unwrap_err(),
        store.restore(ADA_KEY, At::Version(1)).failure(),
        store.restore_path(ADA_KEY, At::Version(1), COINS).failure(),
    ];
    refusals.into_iter().for_each(|error| assert_error(error, ErrorKind::CutsATrade, "User_2"));

    let done = run(with_partners(restore_ada(&server, then)));
    let partners: Vec<_> = done.effects.partners.iter().map(|name| name.key.as_str()).collect();
    assert_eq!(partners, ["User_2", "User_3"]);
    dan.leave().done();
    assert_eq!(at_next_load(&server), [10, 10, 10, 77]);

    // Undoing it for one side would cut the trade too.
    assert_error(
        restore_ada(&server, done.undo).run(|_| ()).unwrap_err(),
        ErrorKind::CutsATrade,
        "User_2",
    );
    let _ = run(with_partners(Rewind::restore(store, ADA_KEY, At::Version(2)).unwrap()));
    assert_eq!(at_next_load(&server), [6, 0, 24, 77]);
    let _ = run(restore_ada(&server, then).partners(Partners::Leave));
    assert_eq!(at_next_load(&server), [10, 0, 24, 77]);
}

#[apply(on_every_backend)]
fn a_gift_whose_payment_is_restored_does_not_come() {
    let server = obliging(Server::start());
    let [ada, _bob] = players(&server);
    let then = moment(&server);
    mail(&ada, 2, 3);
    mail(&ada, 3, 4);
    assert_error(
        restore_ada(&server, then).preview(|| ()).unwrap_err(),
        ErrorKind::CutsATrade,
        "User_3",
    );
    let done = run(with_partners(restore_ada(&server, then)));
    assert_eq!(done.effects.cancelled_gifts, 2);
    assert_eq!(at_next_load(&server), [10, 10, 0]);
    let _ = run(with_partners(restore_ada(&server, done.undo)));
    assert_eq!(at_next_load(&server), [3, 13, 4]);
}

#[apply(on_every_backend)]
fn without_redelivery_later_purchases_stay_away_but_refunds_and_pending_ones_come() {
    let server = obliging(Server::start());
    let [ada] = players(&server);
    server.players.process_receipt(coin_pack("early")).done();
    let then = moment(&server);
    for id in ["kept", "returned"] {
        server.players.process_receipt(coin_pack(id)).done();
    }
    for id in ["early", "returned"] {
        server.players.refund(id).done();
    }
    server.await_without_time(|| (server.saved_coins() == Some(110)).then_some(()));
    ada.leave().done();
    server.players.process_receipt(coin_pack("pending").with_quantity(10)).failure();

    let done = run(restore_ada(&server, then).without_redelivery());
    assert_eq!((done.effects.deliveries, at_next_load(&server)), (4, [1010]));
    assert!(server.players.purchase("kept").done().unwrap().withheld);
    server.players.refund("kept").done();
    assert_eq!(at_next_load(&server), [1010]);
    let _ = run(restore_ada(&server, done.undo));
    assert_eq!(at_next_load(&server), [1010]);
    assert!(!server.players.purchase("kept").done().unwrap().withheld);
}

#[apply(on_every_backend)]
fn a_path_is_not_restored_with_goods_that_are_about_to_come_again() {
    let server = obliging(Server::start());
    let (_ada, store) = (players::<1>(&server), server.players.store());
    server.players.process_receipt(coin_pack("paid")).done();
    let _ = run(Rewind::restore(store, ADA_KEY, At::Version(1)).unwrap());
    let refusal = PathRestore::new(store, ADA_KEY, At::Version(2), COINS).run().unwrap_err();
    assert_error(refusal, ErrorKind::InvalidInput, "twice");
}

#[apply(on_every_backend)]
fn a_path_comes_back_in_a_live_session_with_the_purchases_that_are_chosen() {
    let server = Server::start();
    let (tool, [ada]) = (server.neighbour(), players(&server));
    for (id, quantity) in [("one", 1), ("two", 2)] {
        server.players.process_receipt(coin_pack(id).with_quantity(quantity)).done();
    }
    ada.push(ITEMS, "sword".into()).unwrap();
    let store = tool.players.store();
    let later = later_deliveries(store, ADA_KEY, At::Version(1)).unwrap();
    assert_eq!(later.iter().map(|receipt| receipt.id.as_str()).collect::<Vec<_>>(), ["one", "two"]);

    let restore = PathRestore::new(store, ADA_KEY, At::Version(1), COINS);
    assert_error(
        restore.clone().redeliver("three").run().unwrap_err(),
        ErrorKind::NotFound,
        "three",
    );
    assert_eq!(restore.preview().unwrap().changes()[0].new, Some(document(json!(10))));
    assert_eq!(coins(&ada), 310);
    let version = restore.clone().redeliver("two").run().unwrap();
    assert!(history(store, ADA_KEY)[version as usize - 1].causes().contains(Cause::Restore));
    server.await_without_time(|| (server.saved_coins() == Some(210)).then_some(()));
    assert_eq!(ada.get(ITEMS).unwrap().unwrap(), ["sword"]);

    ada.leave().done();
    restore.redeliver("one").run().unwrap();
    assert_eq!(at_next_load(&server), [110]);
}

#[apply(on_every_backend)]
fn a_path_is_not_restored_across_a_migration() {
    let server = Server::start();
    players::<1>(&server)[0].leave().done();
    let server =
        server.playing(|game| game.migration(1, |tx| tx.update(COINS, |coins| coins * 10)));
    let _ada = server.join(ADA);
    let restore = PathRestore::new(server.players.store(), ADA_KEY, At::Version(1), COINS);
    assert_error(restore.run().unwrap_err(), ErrorKind::InvalidInput, "schema");
}
