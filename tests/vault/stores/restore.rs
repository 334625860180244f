use playervault::{Cause, Draft, UserId};

use crate::support::*;

#[apply(on_every_backend)]
fn a_restore_is_a_new_version_with_the_old_value_metadata_and_user_ids() {
    let server = Server::start();
    for number in [1, 2] {
        let draft = Draft::new(document(json!(number))).metadata(document(json!({"n": number})));
        server.store.write("k", draft.user_ids([number])).done();
    }
    assert_eq!(server.store.restore("k", At::Version(1)).done(), 3);
    let restored = info(&server.store, "k");
    assert_eq!(server.number("k"), Some(1));
    assert_eq!(restored.metadata(), Some(document(json!({"n": 1}))));
    assert_eq!(restored.user_ids(), [UserId::from(1)]);
    assert_eq!(restored.causes(), Cause::Restore.into());

    server.store.restore("k", At::Version(2)).done();
    assert_eq!(server.number("k"), Some(2));
}

#[apply(on_every_backend)]
fn a_restore_by_time_undoes_a_removal_and_can_redo_it() {
    let server = Server::start();
    server.store.set("k", &1).done();
    let alive = server.clock.now();
    server.clock.advance(HOUR);
    server.store.remove("k").done();

    server.store.restore("k", At::Time(alive)).done();
    assert_eq!(server.number("k"), Some(1));
    server.store.restore("k", At::Version(2)).done();
    assert_eq!(server.number("k"), None);
}

#[apply(on_every_backend)]
fn a_path_restore_leaves_the_other_paths_alone() {
    let server = Server::start();
    server.store.set("k", &json!({"coins": 1, "bag": {"sword": 1}})).done();
    server.store.set("k", &json!({"coins": 2, "pet": "cat"})).done();
    server.store.restore_path("k", At::Version(1), "bag/sword").done();
    server.store.restore_path("k", At::Version(1), "pet").done();
    assert_eq!(server.store.get("k").done(), Some(json!({"coins": 2, "bag": {"sword": 1}})));
}

#[apply(on_every_backend)]
fn a_restore_of_something_unknown_changes_nothing() {
    let server = Server::start();
    server.store.set("k", &json!({"coins": 1})).done();
    let refusals = [
        (server.store.restore("other", At::Latest), "\"other\""),
        (server.store.restore("k", At::Version(2)), "version 2"),
        (server.store.restore("k", At::Time(server.clock.now() - HOUR)), "did not exist"),
        (server.store.restore_path("k", At::Version(2), "coins"), "version 2"),
        (server.store.restore_path("k", At::Version(1), "gems"), "gems"),
    ];
    for (restore, cause) in refusals {
        assert_error(restore.failure(), ErrorKind::NotFound, cause);
    }
    assert_eq!(history(&server.store, "k").len(), 1);
}
