use crate::support::*;

#[apply(on_every_backend)]
fn a_displaced_holder_can_do_nothing_even_after_the_taker_has_let_go() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let old = server.lock("k", no_wait());
    let taker = neighbour.lock("k", no_wait().force());
    assert_error(old.set(&1).failure(), ErrorKind::LockLost, "second");
    taker.unlock_with(&2).done();

    let errors = [
        old.set(&1).failure(),
        old.update(|_| Some(1)).failure(),
        old.get::<i64>().failure(),
        old.refresh().failure(),
        old.unlock_with(&1).failure(),
    ];
    errors.into_iter().for_each(|error| assert_error(error, ErrorKind::LockLost, "\"k\""));
    assert_eq!(server.number("k"), Some(2));
}

#[apply(on_every_backend)]
fn a_write_already_on_its_way_fails_after_a_takeover() {
    let server = Server::start();
    let old = server.lock("k", no_wait());
    let (held, late) = server.stall(|| old.set(&1));
    server.neighbour().lock("k", no_wait().force()).unlock().done();
    held.lift();
    assert_eq!(late.failure().kind(), ErrorKind::LockLost);
    assert_eq!(server.number("k"), None);
}

#[apply(on_every_backend)]
fn dropping_a_displaced_handle_leaves_the_takers_lock() {
    let server = Server::start();
    let old = server.lock("k", no_wait());
    let taker = server.lock("k", no_wait().force());
    drop(old);
    assert_eq!(taker.set(&1).done(), 1);
}
