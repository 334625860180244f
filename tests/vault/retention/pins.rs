use playervault::KeyInfo;

use crate::support::*;

#[apply(on_every_backend)]
fn a_pin_on_a_live_key_outlasts_thinning_and_expiry_and_disturbs_no_save() {
    let server = Server::start();
    let ada = server.join(ADA);
    (1..=3).for_each(|coins| server.autosave(&ada, coins, 2 * SECOND));
    server.players.store().pin(ADA_KEY, 2).done();
    server.players.store().pin(ADA_KEY, 3).done();
    assert!(info(server.players.store(), ADA_KEY).is_pinned());
    (4..=5).for_each(|coins| server.autosave(&ada, coins, 2 * SECOND));
    server.players.store().unpin(ADA_KEY, 3).done();
    server.pass(HOUR);
    assert_eq!(server.kept(server.players.store(), ADA_KEY), [1, 2, 5]);
    server.autosave(&ada, 6, 2 * SECOND);
    ada.leave().done();
    drop(ada);

    let server = server.restart();
    let store = server.players.store();
    server.pass(400 * DAY);
    assert_eq!(server.kept(store, ADA_KEY), [2, 6]);
    let pins: Vec<_> = history(store, ADA_KEY).iter().map(KeyInfo::is_pinned).collect();
    assert_eq!(pins, [true, false]);
    assert_eq!(store.get_version::<Save>(ADA_KEY, 2).done().unwrap().coins, 2);
}

#[apply(on_every_backend)]
fn a_version_that_is_gone_or_yet_to_come_cannot_be_pinned() {
    let server = Server::start();
    server.store.set("k", &1).done();
    server.store.set("k", &2).done();
    server.pass(31 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [2]);
    for (key, version) in [("k", 1), ("k", 3), ("other", 1)] {
        assert_error(server.store.pin(key, version).failure(), ErrorKind::NotFound, key);
    }
    server.store.set("k", &3).done();
    assert!(!info(&server.store, "k").is_pinned());
}
