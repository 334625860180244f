use playervault::admin;
use playervault::{AdminNote, Retention};

use super::*;

#[apply(on_every_backend)]
fn a_prefix_is_removed_with_its_sessions_and_a_rollback_undoes_that() {
    let server = obliging(Server::start());
    let [ada, bob] = players(&server);
    ada.set(COINS, 5).unwrap();
    let records = Records::of_prefix(server.players.store(), ADA_KEY);
    let removed = admin::remove(&records, || ()).unwrap();
    assert_eq!((removed.keys, server.saved_coins(), bob.has_ended()), (1, None, false));
    let _ = run(Rewind::rollback(records, removed.undo));
    assert_eq!(server.saved_coins(), Some(5));
}

#[apply(on_every_backend)]
fn a_deleted_store_is_closed_and_comes_back_whole_within_30_days_whatever_its_policy() {
    let server = obliging(Server::start());
    let (store, brief) = (server.players.store(), Retention::everything().keep_for(HOUR));
    let [ada, bob] = players(&server);
    store.set_retention(brief.clone()).done();
    server.players.process_receipt(coin_pack("paid")).done();
    bob.leave().done();
    store.remove("User_2").done();
    let then = moment(&server);
    ada.update(COINS, |coins| coins + 1).unwrap();

    assert_eq!(admin::delete_store(store, || ()).unwrap().keys, 1);
    let whole_vault =
        Records::of_vault(&server.vault, AdminNote { actor: "ops".into(), reason: None });
    assert_eq!(run(Rewind::rollback(whole_vault.unwrap(), then)).effects.restored, 0);
    assert_eq!(server.saved_coins(), None);
    let refusals = [
        store.set("k", &1).failure(),
        store.set_retention(brief.clone()).failure(),
        server.players.join(ADA).loaded().failure(),
        admin::delete_store(store, || ()).unwrap_err(),
        roll_back_players(&server, then).run(|_| ()).unwrap_err(),
    ];
    refusals
        .into_iter()
        .for_each(|error| assert_error(error, ErrorKind::NotFound, "can be undeleted"));

    server.pass(29 * DAY);
    server.vault.compact().done();
    let back = admin::undelete_store(store, || ()).unwrap();
    assert_eq!((back.keys, at_next_load(&server), store.retention().done()), (1, [111, 0], brief));
}

#[apply(on_every_backend)]
fn after_30_days_the_name_is_free_and_the_data_is_gone() {
    let server = Server::start();
    server.store.set("k", &1).done();
    assert_error(
        admin::undelete_store(&server.store, || ()).unwrap_err(),
        ErrorKind::NotFound,
        "30 days",
    );
    admin::delete_store(&server.store, || ()).unwrap();
    server.pass(31 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [2]);
    assert_error(
        admin::undelete_store(&server.store, || ()).unwrap_err(),
        ErrorKind::NotFound,
        "30 days",
    );
    server.store.set("k", &2).done();
}

#[apply(on_every_backend)]
fn locks_are_listed_and_a_holder_saves_before_it_is_unlocked() {
    let server = obliging(Server::start());
    let (tool, ada, _bob) = (server.neighbour(), server.join(1), server.join(2));
    let store = tool.players.store();
    let held = || {
        let records = Records::of_store(store);
        admin::locks(&records)
            .map(|found| found.unwrap())
            .map(|(name, lock)| (name.key, lock.holder))
            .collect::<Vec<_>>()
    };
    assert_eq!(held().len(), 2);
    ada.set(COINS, 5).unwrap();
    admin::unlock(store, ADA_KEY).unwrap();
    assert_eq!((held(), server.saved_coins()), (vec![("User_2".into(), "first".into())], Some(5)));
}
