use crate::support::*;

#[apply(on_every_backend)]
fn one_renewal_keeps_all_of_an_idle_servers_locks() {
    let server = Server::mortal();
    let _locks = ["a", "b", "c"].map(|key| server.lock(key, no_wait()));
    let requests = server.count(Requests::All);
    for renewals in 1..=12 {
        server.clock.advance(LEASE / 3);
        await_hits(&requests, renewals);
    }
    let neighbour = server.neighbour();
    assert!(["a", "b", "c"].iter().all(|key| holder(&neighbour.store, key).is_some()));
    assert_eq!(requests.hits(), 12);
}

#[apply(on_every_backend)]
fn a_cut_off_server_is_warned_and_then_loses_only_the_locks_that_are_taken() {
    let server = Server::mortal();
    let neighbour = server.neighbour();
    let [taken, left] = ["taken", "left"].map(|key| server.lock(key, no_wait()));
    let warning = taken.expiry_warning();
    server.inject(Fault::fail_before(Requests::All));
    server.pass(LEASE - SECOND);
    warning.done();
    assert!(holder(&neighbour.store, "taken").is_some());
    server.pass(SECOND);
    let _taker = neighbour.lock("taken", no_wait());

    server.heal();
    server.run_until(|| holder(&neighbour.store, "left"));
    assert_eq!(taken.set(&1).failure().kind(), ErrorKind::LockLost);
    assert_eq!(left.set(&1).done(), 1);
}

// Guards against a crash locking a player out for longer than their join keeps trying.
#[apply(on_every_backend)]
fn a_join_outlasts_the_lease_of_a_crashed_server() {
    let server = Server::mortal();
    let neighbour = server.neighbour_with(settings().lease_expiry(LEASE)).unwrap();
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    ada.save().done();
    server.crash();

    let rejoined = neighbour.players.join(ADA);
    neighbour.pass(LEASE - SECOND);
    assert!(!rejoined.has_loaded());
    neighbour.run(rejoined.loaded()).unwrap();
    assert_eq!(coins(&rejoined), 5);
}

#[apply(on_every_backend)]
fn a_restart_voids_old_locks_at_once_in_a_directory_and_with_their_lease_elsewhere() {
    let server = Server::mortal();
    let lock = server.lock("k", no_wait());
    lock.set(&1).done();
    server.crash();
    drop(lock);
    assert!(holder(&server.neighbour().store, "k").is_some());

    let server = server.restart();
    if !Backend::current().is_directory() {
        server.pass(LEASE - MILLISECOND);
        assert_eq!(holder(&server.store, "k").unwrap(), "first");
        server.pass(MILLISECOND);
    }
    assert_eq!(server.store.lock_with("k", no_wait()).done().1, Some(1));
}

#[apply(on_every_backend)]
fn a_passing_failure_at_shutdown_leaves_no_lock_behind() {
    let server = Server::start();
    let _lock = server.lock("k", no_wait());
    server.inject(Fault::fail_before(Requests::Leases).times(1));
    server.shut_down();
    assert_eq!(holder(&server.neighbour().store, "k"), None);
}

#[apply(on_every_backend)]
fn a_vault_that_locks_nothing_takes_out_no_lease() {
    let server = Server::mortal();
    let leases = server.count(Requests::Leases);
    server.store.set("k", &1).done();
    server.pass(LEASE);
    server.shut_down();
    assert_eq!(leases.hits(), 0);
}
