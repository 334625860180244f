use playervault::SessionLock;

use crate::support::*;

fn lock_for_ten_seconds(server: &Server) -> SessionLock {
    server.lock("k", no_wait().expiry(10 * SECOND))
}

#[apply(on_every_backend)]
fn a_lock_can_be_taken_from_the_moment_that_it_expires() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let old = lock_for_ten_seconds(&server);
    server.pass(10 * SECOND - MILLISECOND);
    let early = neighbour.store.lock_with::<i64>("k", no_wait()).failure();
    assert_eq!(early.kind(), ErrorKind::SessionLocked);
    server.pass(MILLISECOND);
    let _taker = neighbour.lock("k", no_wait());
    assert_eq!(old.set(&1).failure().kind(), ErrorKind::LockLost);
}

#[apply(on_every_backend)]
fn every_use_starts_the_expiry_afresh() {
    let server = Server::start();
    let lock = lock_for_ten_seconds(&server);
    let uses: [fn(&SessionLock); 4] = [
        |lock| lock.refresh().done(),
        |lock| _ = lock.set(&1).done(),
        |lock| _ = lock.get::<i64>().done(),
        |lock| _ = lock.update(|_: Option<i64>| None).done(),
    ];
    for use_lock in uses {
        server.pass(9 * SECOND);
        use_lock(&lock);
        let deadline = server.store.lock_info("k").done().unwrap().deadline;
        assert_eq!(deadline, Some(server.clock.now() + 10 * SECOND));
    }
}

#[apply(on_every_backend)]
fn an_expired_holder_goes_on_until_someone_else_writes() {
    let server = Server::start();
    let lock = lock_for_ten_seconds(&server);
    server.pass(HOUR);
    assert_eq!(holder(&server.store, "k"), None);
    assert_eq!(lock.set(&1).done(), 1);

    server.pass(HOUR);
    assert_eq!(server.neighbour().store.set("k", &2).done(), 2);
    assert_eq!(lock.set(&3).failure().kind(), ErrorKind::LockLost);
}

#[apply(on_every_backend)]
fn the_warning_comes_before_the_expiry_and_a_refresh_puts_it_off() {
    let server = Server::start();
    let lock = lock_for_ten_seconds(&server);
    let mut warning = lock.expiry_warning();
    server.pass(7 * SECOND);
    lock.refresh().done();
    server.pass(7 * SECOND);
    server.assert_waiting(&mut warning);
    server.pass(SECOND);
    warning.done();
    assert!(holder(&server.store, "k").is_some());
}

#[apply(on_every_backend)]
fn a_warning_is_called_off_by_the_unlock() {
    let server = Server::start();
    let lock = lock_for_ten_seconds(&server);
    let warning = lock.expiry_warning();
    lock.unlock().done();
    assert_eq!(warning.failure().kind(), ErrorKind::Closed);
}
