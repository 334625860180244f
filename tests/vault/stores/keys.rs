use std::collections::HashMap;

use playervault::{Cause, Draft};

use crate::support::*;

#[apply(on_every_backend)]
fn a_key_has_no_value_until_it_is_set() {
    let server = Server::start();
    assert_eq!(server.number("k"), None);
    assert_eq!(server.store.info("k").done(), None);
    assert_eq!(server.store.set("k", &5).done(), 1);
    assert_eq!(server.store.set("k", &6).done(), 2);
    assert_eq!(server.number("k"), Some(6));
}

#[apply(on_every_backend)]
fn increment_starts_at_zero_and_refuses_overflow_and_other_types() {
    let server = Server::start();
    assert_eq!(server.store.increment("k", 5).done(), 5);
    assert_eq!(server.store.increment("k", -7).done(), -2);
    let overflow = server.store.increment("k", i64::MIN).failure();
    assert_error(overflow, ErrorKind::InvalidInput, "overflows");
    assert_eq!(server.number("k"), Some(-2));

    server.store.set("text", "five").done();
    assert_error(server.store.increment("text", 1).failure(), ErrorKind::WrongType, "\"text\"");
}

#[apply(on_every_backend)]
fn remove_writes_one_tombstone_and_keeps_the_history() {
    let server = Server::start();
    assert_eq!(server.store.remove("k").done(), None);
    server.store.set("k", &5).done();
    assert_eq!(server.store.remove("k").done(), Some(2));
    assert_eq!(server.store.remove("k").done(), None);

    assert_eq!(server.number("k"), None);
    assert_eq!(server.store.get_version("k", 1).done(), Some(5));
    assert_eq!(server.store.get_version::<i64>("k", 2).done(), None);
    let tombstone = server.store.info("k").done().unwrap();
    assert!(tombstone.is_deleted());
    assert_eq!(tombstone.causes(), Cause::Remove.into());
    assert_eq!(server.store.set("k", &6).done(), 3);
}

#[apply(on_every_backend)]
fn stores_and_scopes_have_keys_of_their_own() {
    let server = Server::start();
    let places = [
        server.store.clone(),
        server.store.in_scope("eu").unwrap(),
        server.vault.store("Others").unwrap(),
    ];
    for (number, place) in places.iter().enumerate() {
        assert_eq!(place.set("k", &number).done(), 1);
    }
    for (number, place) in places.iter().enumerate() {
        assert_eq!(place.get("k").done(), Some(number));
    }
    assert_eq!(places[1].in_scope("global").unwrap().get("k").done(), Some(0));
}

#[apply(on_every_backend)]
fn a_value_of_another_type_is_an_error_and_never_absent() {
    let server = Server::start();
    server.store.set("k", &json!({"coins": "many", "items": []})).done();
    assert_error(server.store.get::<Save>("k").failure(), ErrorKind::WrongType, "coins");
    let update = server.store.update("k", |_: Option<Save>| Some(Save::default()));
    assert_error(update.failure(), ErrorKind::WrongType, "coins");
    assert_eq!(history(&server.store, "k").len(), 1);
}

// Guards against a marker for "empty" that real data can collide with, and `false` read as "cancel".
#[apply(on_every_backend)]
fn false_null_and_empty_values_are_values_like_any_other() {
    let server = Server::start();
    for value in [json!(false), json!(null), json!("<nil>"), json!(0), json!({}), json!([])] {
        let written = value.clone();
        server.store.update("k", move |_| Some(written.clone())).done();
        assert_eq!(server.store.get("k").done(), Some(value));
    }
}

#[apply(on_every_backend)]
fn number_keys_come_back_as_numbers() {
    let server = Server::start();
    let slots = HashMap::from([(0, u64::MAX), (17, 0), (u32::MAX, 3)]);
    server.store.set("k", &slots).done();
    let ada = server.join(ADA);
    ada.set("slots", &slots).unwrap();
    ada.set("slots/17", 1).unwrap();
    drop(ada);

    let server = server.restart();
    assert_eq!(server.store.get("k").done().as_ref(), Some(&slots));
    let mut changed = slots;
    changed.insert(17, 1);
    let stored: Document = server.join(ADA).get("slots").unwrap().unwrap();
    assert_eq!(stored, Document::encode(&changed).unwrap());
}

#[apply(on_every_backend)]
fn every_kind_of_write_survives_a_reopen() {
    type Write = fn(&Server);
    let writes: [(Write, Value); 8] = [
        (|s| _ = s.store.set("k", &json!({"a": 1})).done(), json!({"a": 1})),
        (|s| _ = s.store.update("k", |_| Some(json!({"a": 2}))).done(), json!({"a": 2})),
        (|s| _ = s.store.restore_path("k", At::Version(1), "a").done(), json!({"a": 1})),
        (|s| _ = s.store.remove("k").done(), json!("none")),
        (|s| _ = s.store.increment("k", 4).done(), json!(4)),
        (|s| _ = s.lock("k", no_wait()).unlock_with(&5).done(), json!(5)),
        (|s| _ = s.store.restore("k", At::Version(2)).done(), json!({"a": 2})),
        (
            |s| {
                let draft = Draft::new(document(json!(6))).metadata(document(json!({"m": 1})));
                s.store.write("k", draft.user_ids([7])).done();
            },
            json!(6),
        ),
    ];
    let mut server = Server::start();
    for (count, (write, expected)) in (1..).zip(writes) {
        write(&server);
        let before = history(&server.store, "k");
        server = server.restart();
        assert_eq!(server.store.get("k").done().unwrap_or(json!("none")), expected);
        assert_eq!((before.len(), &before), (count, &history(&server.store, "k")));
    }
}
