use crate::support::*;

#[apply(on_every_backend)]
fn a_version_expires_30_days_after_it_was_superseded_and_the_current_one_never() {
    let server = Server::start();
    server.store.set("k", &1).done();
    server.pass(20 * DAY);
    server.store.set("k", &2).done();
    server.pass(30 * DAY - SECOND);
    assert_eq!(server.kept(&server.store, "k"), [1, 2]);
    server.pass(2 * SECOND);
    assert_eq!(server.kept(&server.store, "k"), [2]);

    server.pass(1000 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [2]);
    let server = server.restart();
    assert_eq!(server.number("k"), Some(2));
    assert_eq!(server.store.set("k", &3).done(), 3);
}

#[apply(on_every_backend)]
fn an_expired_time_is_an_error_and_neither_absent_nor_an_older_value() {
    let server = Server::start();
    let before_the_key = server.clock.now() - HOUR;
    let times = [1, 2, 3, 4].map(|value| {
        server.store.set("k", &value).done();
        server.pass(DAY);
        server.clock.now() - HOUR
    });
    server.store.pin("k", 2).done();
    server.pass(31 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [2, 4]);

    let server = server.restart();
    let at = |time| server.store.get_at::<i64>("k", time);
    for expired in [times[0], times[2]] {
        assert_error(at(expired).failure(), ErrorKind::NotFound, "no longer kept");
        let restore = server.store.restore("k", At::Time(expired));
        assert_error(restore.failure(), ErrorKind::NotFound, "no longer kept");
    }
    let known = [before_the_key, times[1], times[3]].map(|time| at(time).done());
    assert_eq!(known, [None, Some(2), Some(4)]);
}

#[apply(on_every_backend)]
fn a_linked_version_lasts_as_long_as_an_earlier_one() {
    let server = Server::start();
    let store = &server.store;
    let set_both = |value: i64| ["a", "b"].map(|key| store.set(key, &value).done());
    set_both(1);
    set_both(2);
    let keys = [(store, "a"), (store, "b")];
    server.vault.transform(keys, |all| all.iter_mut().try_for_each(|entry| entry.set(&3))).done();
    set_both(4);
    store.pin("a", 1).done();

    server.pass(31 * DAY);
    assert_eq!(server.kept(store, "a"), [1, 3, 4]);
    assert_eq!(
        history(store, "a")[1].linked().collect::<Vec<_>>(),
        [Some(("Things", "global", "b"))]
    );
    assert_eq!(server.kept(store, "b"), [4]);
    store.unpin("a", 1).done();
    assert_eq!(server.kept(store, "a"), [4]);
}
