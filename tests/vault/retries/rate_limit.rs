use crate::support::*;

#[apply(on_every_backend)]
fn requests_are_spaced_evenly() {
    let server = Server::with(settings().rate_limit(10));
    let reads = server.count(Requests::Reads);
    let pending: Vec<_> = (0..5).map(|key| server.store.get::<i64>(&key.to_string())).collect();
    for sent in 1..=5 {
        server.pass(99 * MILLISECOND);
        assert_eq!(reads.hits(), sent);
        server.pass(MILLISECOND);
    }
    assert!(pending.into_iter().all(|read| read.done().is_none()));
}

#[apply(on_every_backend)]
fn idle_time_does_not_save_up_a_burst() {
    let server = Server::with(settings().rate_limit(10));
    server.pass(HOUR);
    assert_eq!(server.number("a"), None);
    server.assert_waiting(&mut server.store.get::<i64>("b"));
}

#[apply(on_every_backend)]
fn leave_and_shutdown_do_not_wait_for_the_rate() {
    let server = Server::with(settings().rate_limit(1)).playing(|game| game.autosave_every(HOUR));
    let ada = server.players.join(ADA);
    server.run(ada.loaded()).unwrap();
    // Any autosave of the new record is over before the clock stops.
    server.run(ada.save()).unwrap();
    server.run(server.players.store().info(ADA_KEY)).unwrap();
    server.settle();
    let mut backlog: Vec<_> = (0..10).map(|_| server.store.increment("k", 1)).collect();

    ada.set(COINS, 5).unwrap();
    ada.leave().done();
    server.assert_waiting(&mut backlog[9]);
    server.shut_down();
    let neighbour = server.neighbour();
    assert_eq!((neighbour.saved_coins(), neighbour.number("k")), (Some(5), Some(10)));
}
