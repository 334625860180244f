use std::time::Instant;

use playervault::LockOptions;

use crate::support::*;

// Guards against a waiter that takes the freed lock, still reports "locked", and strands the key.
#[apply(on_every_backend)]
fn a_waiter_gets_the_lock_and_the_last_write_once_the_holder_lets_go() {
    let server = Server::start();
    let neighbour = server.neighbour();
    for (number, waiter) in [(1, &neighbour), (2, &server)] {
        let lock = server.lock("k", no_wait());
        let mut waiting = waiter.store.lock::<i64>("k");
        waiter.pass(SECOND);
        waiter.assert_waiting(&mut waiting);
        lock.unlock_with(&number).done();

        let (taken, value) = waiter.run(waiting).unwrap();
        assert_eq!(value, Some(number));
        taken.unlock().done();
        assert_eq!(holder(&server.store, "k"), None);
    }
}

#[apply(on_every_backend)]
fn a_release_wakes_a_waiter_while_the_clock_stands_still() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let (mut lock, started) = (server.lock("k", no_wait()), Instant::now());
    let waiters = [&neighbour, &neighbour, &server, &server].into_iter().cycle();
    for (number, waiter) in (0..20).zip(waiters) {
        let mut waiting = waiter.store.lock::<i64>("k");
        waiter.assert_waiting(&mut waiting);
        lock.unlock_with(&number).done();
        let (taken, value) = waiting.done();
        assert_eq!(value, Some(number));
        lock = taken;
    }
    // A socket's owner ends each watch after 2 s anyway, which would take twice as long as this.
    assert!(started.elapsed() < PATIENCE, "the waiters were not woken by the releases");
}

#[apply(on_every_backend)]
fn the_wait_ends_in_an_error_that_names_the_holder() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let lock = server.lock("k", no_wait());
    let mut waiting = neighbour.store.lock_with::<i64>("k", LockOptions::default().wait(SECOND));
    neighbour.pass(SECOND - MILLISECOND);
    neighbour.assert_waiting(&mut waiting);
    neighbour.pass(MILLISECOND);
    assert_error(waiting.failure(), ErrorKind::SessionLocked, "first");
    assert_eq!(lock.set(&1).done(), 1);
}

#[apply(on_every_backend)]
fn of_two_servers_that_race_for_a_free_key_one_wins() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let (held, slow) = server.stall(|| server.store.lock_with::<i64>("k", no_wait()));
    let _winner = neighbour.lock("k", no_wait());
    held.lift();
    assert_error(slow.failure(), ErrorKind::SessionLocked, "second");
}

#[apply(on_every_backend)]
fn a_write_between_the_read_and_the_lock_is_not_missed() {
    let server = Server::start();
    let (held, locking) = server.stall(|| server.store.lock::<i64>("k"));
    server.neighbour().store.set("k", &1).done();
    held.lift();
    assert_eq!(locking.done().1, Some(1));
}

#[apply(on_every_backend)]
fn shutdown_ends_a_wait() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let _lock = server.lock("k", no_wait());
    let mut waiting = neighbour.store.lock::<i64>("k");
    neighbour.assert_waiting(&mut waiting);
    neighbour.shut_down();
    assert_eq!(waiting.failure().kind(), ErrorKind::Closed);
}
