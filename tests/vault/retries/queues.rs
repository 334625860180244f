use crate::support::*;

#[apply(on_every_backend)]
fn a_full_queue_refuses_requests_for_that_key_only() {
    let server = Server::with(settings().queue_limit(2));
    let (held, _) = server.stall(|| server.store.increment("k", 1));
    let accepted = server.store.increment("k", 1);
    assert_error(server.store.increment("k", 1).failure(), ErrorKind::Busy, "\"k\"");
    let both = [(&server.store, "other"), (&server.store, "k")];
    let refused = server.vault.transform(both, |entries| entries[0].set(&9)).failure();
    assert_error(refused, ErrorKind::Busy, "\"k\"");
    assert_eq!(server.store.increment("other", 1).done(), 1);

    held.lift();
    assert_eq!((accepted.done(), server.store.increment("k", 1).done()), (2, 3));
}

#[apply(on_every_backend)]
fn leave_and_shutdown_are_accepted_by_a_full_queue() {
    for by_shutdown in [false, true] {
        let server = Server::with(settings().queue_limit(2));
        let ada = server.join(ADA);
        let (held, _) = server.stall(|| ada.save());
        drop(ada.save());
        ada.set(COINS, 5).unwrap();
        assert_eq!(ada.save().failure().kind(), ErrorKind::Busy);

        let shutdown = by_shutdown.then(|| server.vault.shutdown(PATIENCE));
        let leave = (!by_shutdown).then(|| ada.leave());
        held.lift();
        shutdown.map(Finish::done);
        leave.map(Finish::done);
        let neighbour = server.neighbour();
        assert_eq!(neighbour.saved_coins(), Some(5));
        assert_eq!(holder(neighbour.players.store(), ADA_KEY), None);
    }
}

#[apply(on_every_backend)]
fn skipping_keeps_the_running_request_and_the_last() {
    let server = Server::start();
    let (held, running) = server.stall(|| server.store.set("k", &1));
    let [second, third, last] = [2, 3, 4].map(|number| server.store.set("k", &number));
    assert_eq!(server.store.skip_to_last("other"), 0);
    assert_eq!(server.store.skip_to_last("k"), 2);
    assert_eq!(server.store.queue_len("k"), 2);
    for skipped in [second, third] {
        assert_error(skipped.failure(), ErrorKind::Skipped, "\"k\"");
    }
    held.lift();
    assert_eq!((running.done(), last.done(), server.number("k")), (1, 2, Some(4)));
}

#[apply(on_every_backend)]
fn skipping_spares_a_request_that_is_last_on_one_of_its_keys() {
    let server = Server::start();
    let (held, _) = server.stall(|| server.store.set("a", &1));
    let stale = server.store.set("a", &2);
    let both = [(&server.store, "a"), (&server.store, "b")];
    let shared = server.vault.transform(both, |entries| entries[1].set(&3));
    let last = server.store.set("a", &4);
    assert_eq!(server.vault.skip_all_to_last(), 1);
    held.lift();
    assert_eq!(stale.failure().kind(), ErrorKind::Skipped);
    shared.done();
    assert_eq!((last.done(), server.number("b")), (2, Some(3)));
}

#[apply(on_every_backend)]
fn skipping_never_drops_a_final_save() {
    let server = Server::start();
    let ada = server.join(ADA);
    let (held, _) = server.stall(|| ada.save());
    ada.set(COINS, 5).unwrap();
    let (save, leave) = (ada.save(), ada.leave());
    let read = server.players.store().get::<Save>(ADA_KEY);
    assert_eq!(server.vault.skip_all_to_last(), 1);
    held.lift();
    assert_eq!(save.failure().kind(), ErrorKind::Skipped);
    leave.done();
    assert_eq!(read.done().unwrap().coins, 5);
}
