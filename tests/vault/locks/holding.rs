use playervault::Draft;

use crate::support::*;

#[apply(on_every_backend)]
fn the_holder_reads_and_writes_and_unlocks_with_its_last_write() {
    let server = Server::start();
    server.store.set("k", &1).done();
    let (lock, value) = server.store.lock::<i64>("k").done();
    assert_eq!((value, holder(&server.store, "k").unwrap().as_str()), (Some(1), "first"));
    assert_eq!(lock.set(&2).done(), 2);
    assert_eq!(lock.update(|old: Option<i64>| old.map(|old| old * 10)).done(), Some(20));
    assert_eq!(lock.get().done(), Some(20));

    let writes = server.count(Requests::Writes);
    assert_eq!((lock.unlock_with(&21).done(), writes.hits()), (4, 1));
    assert_eq!((server.number("k"), holder(&server.store, "k")), (Some(21), None));
}

#[apply(on_every_backend)]
fn lock_changes_make_no_version() {
    let server = Server::start();
    server.store.set("k", &1).done();
    let before = history(&server.store, "k");
    let lock = server.lock("k", no_wait().expiry(HOUR));
    lock.refresh().done();
    lock.unlock().done();
    assert_eq!(history(&server.store, "k"), before);
}

// Guards against an outside write, or a change of metadata, stripping the lock from its owner.
#[apply(on_every_backend)]
fn no_write_gets_past_a_lock_or_strips_it() {
    let server = Server::start();
    let neighbour = server.neighbour();
    server.store.set("k", &json!({"a": 1})).done();
    let (lock, _) = server.store.lock::<Value>("k").done();
    let bare = || Draft::new(document(json!({"a": 2}))).metadata(document(json!({})));
    lock.write(bare()).done();
    for store in [&server.store, &neighbour.store] {
        let errors = [
            store.set("k", &3).failure(),
            store.write("k", bare()).failure(),
            store.update("k", |_| Some(json!(3))).failure(),
            store.increment("k", 1).failure(),
            store.remove("k").failure(),
            store.restore("k", At::Version(1)).failure(),
            store.restore_path("k", At::Version(1), "a").failure(),
        ];
        errors.into_iter().for_each(|error| assert_error(error, ErrorKind::SessionLocked, "first"));
        assert_eq!(store.get("k").done(), Some(json!({"a": 2})));
    }
    assert_eq!(lock.read().done().unwrap().info.metadata(), None);
}

#[apply(on_every_backend)]
fn dropping_the_handle_unlocks_after_the_calls_already_made() {
    let server = Server::start();
    let lock = server.lock("k", no_wait());
    let set = lock.set(&1);
    drop(lock);
    assert_eq!(holder(&server.store, "k"), None);
    assert_eq!(set.done(), 1);
}

#[apply(on_every_backend)]
fn a_lock_that_nobody_waits_for_is_released() {
    let server = Server::start();
    drop(server.store.lock::<i64>("k"));
    let next = server.run(server.store.lock::<i64>("k")).unwrap().0;
    assert_eq!(next.set(&1).done(), 1);
}

#[apply(on_every_backend)]
fn a_value_of_another_type_leaves_no_lock() {
    let server = Server::start();
    server.store.set("k", "text").done();
    assert_eq!(server.store.lock::<i64>("k").failure().kind(), ErrorKind::WrongType);
    assert_eq!(holder(&server.store, "k"), None);
}

#[apply(on_every_backend)]
fn a_bad_last_write_unlocks_the_key_as_it_was() {
    let server = Server::start();
    let lock = server.lock("k", no_wait());
    assert_eq!(lock.unlock_with(&f64::NAN).failure().kind(), ErrorKind::InvalidInput);
    assert_eq!((holder(&server.store, "k"), server.number("k")), (None, None));
}

#[apply(on_every_backend)]
fn an_unlock_is_retried_until_it_works() {
    let server = Server::start();
    let lock = server.lock("k", no_wait());
    server.inject(Fault::fail_before(Requests::Writes).times(5 * ATTEMPTS));
    assert_eq!(server.run(lock.unlock_with(&1)), Ok(1));
    assert_eq!(holder(&server.store, "k"), None);
}

#[apply(on_every_backend)]
fn after_shutdown_a_lock_is_free_and_its_handle_is_closed() {
    let server = Server::start();
    let lock = server.lock("k", no_wait());
    let warning = lock.expiry_warning();
    server.shut_down();
    assert_eq!(warning.failure().kind(), ErrorKind::Closed);
    assert_eq!(lock.set(&1).failure().kind(), ErrorKind::Closed);
    assert_eq!(lock.expiry_warning().failure().kind(), ErrorKind::Closed);
    assert_eq!(lock.unlock_with(&1).failure().kind(), ErrorKind::Closed);
    let neighbour = server.neighbour();
    assert_eq!((holder(&neighbour.store, "k"), neighbour.number("k")), (None, None));
}
