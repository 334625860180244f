use playervault::Retry;

use crate::support::*;

#[apply(on_every_backend)]
fn a_retried_write_never_overtakes_a_later_one() {
    let server = Server::with(settings().retry(Retry::default()));
    server.inject(Fault::fail_before(Requests::Writes).times(2));
    let (first, read) = (server.store.set("k", &1), server.store.get::<i64>("k"));
    let mut second = server.store.set("k", &2);
    server.assert_waiting(&mut second);
    assert_eq!(server.store.queue_len("k"), 3);

    assert_eq!(server.run(second), Ok(2));
    assert_eq!((first.done(), read.done(), server.number("k")), (1, Some(1), Some(2)));
    assert_eq!(server.store.queue_len("k"), 0);
}

#[apply(on_every_backend)]
fn requests_run_in_call_order_through_random_faults() {
    let server = Server::with(settings().retry(Retry::default().with_attempts(100)));
    let mut rng = fastrand::Rng::with_seed(2);
    let append = |number| {
        let fail = if rng.bool() { Fault::fail_before } else { Fault::fail_after };
        server.inject(fail(if rng.bool() { Requests::Reads } else { Requests::Writes }).times(1));
        server.store.update("k", move |list: Option<Vec<u32>>| {
            Some([list.unwrap_or_default(), vec![number]].concat())
        })
    };
    let last = (0..20).map(append).collect::<Vec<_>>().pop().unwrap();
    assert_eq!(server.run(last), Ok(Some((0..20).collect())));
}

#[apply(on_every_backend)]
fn a_stuck_key_holds_up_no_other() {
    let server = Server::start();
    let (_held, mut stuck) = server.stall(|| server.store.set("k", &1));
    assert_eq!(server.store.set("other", &1).done(), 1);
    assert_eq!(server.store.in_scope("eu").unwrap().set("k", &1).done(), 1);
    server.assert_waiting(&mut stuck);
}

#[apply(on_every_backend)]
fn dropping_requests_or_the_vault_cancels_nothing() {
    let server = Server::start();
    for _ in 0..20 {
        drop(server.store.increment("k", 1));
    }
    assert_eq!(server.restart().number("k"), Some(20));
}
