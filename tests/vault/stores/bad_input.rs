use std::time::Duration;

use playervault::{Draft, Limits, LockOptions, Retry};

use crate::support::*;

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!([inner]))
}

#[apply(on_every_backend)]
fn empty_long_and_malformed_names_are_refused() {
    let server = Server::start();
    for (name, cause) in [("", "empty"), (&*"x".repeat(256), "limit of 255"), ("a\0b", "NUL")] {
        let errors = [
            server.vault.store(name).unwrap_err(),
            server.store.in_scope(name).unwrap_err(),
            server.store.set(name, &1).failure(),
            server.store.get::<i64>(name).failure(),
            server.store.increment(name, 1).failure(),
            server.store.lock::<i64>(name).failure(),
        ];
        errors.into_iter().for_each(|error| assert_error(error, ErrorKind::InvalidInput, cause));
    }
    assert_error(
        server.vault.store("\u{1}leases").unwrap_err(),
        ErrorKind::InvalidInput,
        "control",
    );
    assert_eq!(server.store.set(&"x".repeat(255), &1).done(), 1);
}

#[apply(on_every_backend)]
fn every_way_to_write_refuses_a_value_past_a_limit() {
    let limits = Limits::default().with_value_bytes(100).with_depth(3);
    let server = Server::with(settings().limits(limits));
    server.store.set("k", &nested(3)).done();
    let lock = server.lock("locked", no_wait());
    for (value, cause) in [(json!("x".repeat(100)), "limit of 100"), (nested(4), "limit of 3")] {
        let copy = value.clone();
        let errors = [
            server.store.set("k", &value).failure(),
            server.store.write("k", Draft::new(document(value.clone()))).failure(),
            server.store.update("k", move |_| Some(copy.clone())).failure(),
            lock.set(&value).failure(),
        ];
        errors.into_iter().for_each(|error| assert_error(error, ErrorKind::InvalidInput, cause));
    }
    assert_eq!((history(&server.store, "k").len(), server.number("locked")), (1, None));
}

#[apply(on_every_backend)]
fn bad_metadata_and_user_ids_are_refused() {
    let server = Server::start();
    let draft = || Draft::new(document(json!(1)));
    let drafts = [
        (draft().metadata(document(json!({"note": "x".repeat(4096)}))), "limit of 4096"),
        (draft().metadata(document(json!([1]))), "map"),
        (draft().user_ids(0..2000), "limit of 4096"),
        (draft().user_ids([""]), "empty"),
    ];
    for (draft, cause) in drafts {
        assert_error(server.store.write("k", draft).failure(), ErrorKind::InvalidInput, cause);
    }
    assert_eq!(server.number("k"), None);
}

#[apply(on_every_backend)]
fn a_lower_limit_leaves_stored_values_readable() {
    let server = Server::start();
    server.store.set("k", &"x".repeat(500)).done();
    let limits = Limits::default().with_value_bytes(100);
    let strict = server.neighbour_with(settings().limits(limits)).unwrap();
    assert_eq!(strict.store.get("k").done(), Some("x".repeat(500)));
}

#[apply(on_every_backend)]
fn impossible_settings_are_refused() {
    let server = Server::start();
    let bad = [
        (settings().queue_limit(0), "queue limit"),
        (settings().rate_limit(0), "rate limit"),
        (settings().retry(Retry::default().with_attempts(0)), "attempts"),
        (settings().lease_expiry(MILLISECOND), "lease"),
        (settings().server_name(""), "server name"),
        (settings().limits(Limits::default().with_depth(0)), "limit"),
    ];
    for (settings, cause) in bad {
        let error = server.neighbour_with(settings).err().unwrap();
        assert_error(error, ErrorKind::InvalidInput, cause);
    }
}

#[apply(on_every_backend)]
fn endless_durations_mean_never() {
    let retry = Retry::default()
        .with_attempts(2)
        .with_first_delay(Duration::MAX)
        .with_max_delay(Duration::MAX);
    let server = Server::with(settings().lease_expiry(Duration::MAX).retry(retry))
        .playing(|game| game.autosave_every(Duration::MAX).lock_wait(Duration::MAX));
    let _lock = server.lock("k", LockOptions::default().wait(Duration::MAX).expiry(Duration::MAX));
    let _ada = server.join(ADA);
    server.inject(Fault::fail_before(Requests::Writes).on_key("other").times(1));
    let mut retried = server.store.set("other", &1);
    server.pass(HOUR);
    server.assert_waiting(&mut retried);
    assert_eq!(holder(&server.neighbour().store, "k").unwrap(), "first");
    server.vault.shutdown(Duration::MAX).done();
    assert_eq!(retried.done(), 1);
}
