use playervault::{AdminNote, Cause, Draft, UserId};

use crate::support::*;

fn tagged(server: &Server) {
    let draft = Draft::new(document(json!(1))).metadata(document(json!({"tier": "gold"})));
    server.store.write("k", draft.user_ids([7, 8])).done();
}

#[apply(on_every_backend)]
fn metadata_and_user_ids_are_kept_unless_changed() {
    let server = Server::start();
    tagged(&server);
    server.store.set("k", &2).done();
    server.store.increment("k", 1).done();
    server.store.update("k", |_| Some(4)).done();
    let kept = info(&server.store, "k");
    assert_eq!(kept.metadata(), Some(document(json!({"tier": "gold"}))));
    assert_eq!(kept.user_ids(), [UserId::from(7), UserId::from(8)]);

    server.store.transform("k", |entry| entry.set_metadata(&json!({}))).done();
    let cleared = info(&server.store, "k");
    assert_eq!((cleared.metadata(), cleared.user_ids()), (None, kept.user_ids()));
    assert_eq!(server.number("k"), Some(4));
}

#[apply(on_every_backend)]
fn a_removed_key_starts_afresh() {
    let server = Server::start();
    tagged(&server);
    server.store.remove("k").done();
    server.clock.advance(HOUR);
    server.store.set("k", &2).done();
    let fresh = info(&server.store, "k");
    assert_eq!((fresh.metadata(), fresh.user_ids()), (None, &[][..]));
    assert_eq!(fresh.created(), server.clock.now());
}

#[apply(on_every_backend)]
fn a_key_without_a_value_takes_no_metadata() {
    let server = Server::start();
    let refused = server.store.transform("k", |entry| entry.set_user_ids([7])).failure();
    assert_error(refused, ErrorKind::NotFound, "without a value");
    assert!(history(&server.store, "k").is_empty());
}

#[apply(on_every_backend)]
fn only_an_operators_own_version_carries_their_note() {
    let server = Server::start();
    let note = AdminNote { actor: "sam".into(), reason: Some("refund".into()) };
    server.store.as_admin(note.clone()).unwrap().set("k", &1).done();
    server.store.set("k", &2).done();
    let versions = history(&server.store, "k");
    let notes: Vec<_> =
        versions.iter().map(|v| (v.admin(), v.causes().contains(Cause::Admin))).collect();
    assert_eq!(notes, [(Some(&note), true), (None, false)]);
}
