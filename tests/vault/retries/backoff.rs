use playervault::Retry;

use crate::support::*;

#[apply(on_every_backend)]
fn pauses_double_up_to_the_cap_until_the_attempts_are_spent() {
    let retry =
        Retry::default().with_attempts(5).with_first_delay(SECOND).with_max_delay(4 * SECOND);
    let server = Server::with(settings().retry(retry));
    let fault = server.inject(Fault::fail_before(Requests::Writes));
    let set = server.store.set("k", &1);
    for (attempts, longest) in (1..).zip([1, 2, 4, 4]) {
        let half = longest * SECOND / 2;
        server.pass(half - MILLISECOND);
        assert_eq!(fault.hits(), attempts);
        server.pass(half + MILLISECOND);
        assert_eq!(fault.hits(), attempts + 1);
    }
    assert_error(set.failure(), ErrorKind::Unavailable, "\"k\"");
    assert_eq!(server.number("k"), None);
}

#[apply(on_every_backend)]
fn requests_that_fail_together_do_not_retry_together() {
    let retry = Retry::default().with_attempts(2).with_first_delay(4 * SECOND).with_max_delay(HOUR);
    let server = Server::with(settings().retry(retry));
    let fault = server.inject(Fault::fail_before(Requests::Writes));
    (0..50).for_each(|key| drop(server.store.set(&key.to_string(), &1)));
    server.pass(3 * SECOND);
    assert!((51..100).contains(&fault.hits()), "{} attempts", fault.hits());
}

#[apply(on_every_backend)]
fn reads_are_retried_and_a_failed_one_is_never_absent() {
    let server = Server::start();
    server.store.set("k", &1).done();
    server.inject(Fault::fail_before(Requests::Reads).times(2 * ATTEMPTS - 1));
    assert_eq!(server.store.get::<i64>("k").failure().kind(), ErrorKind::Unavailable);
    assert_eq!(server.number("k"), Some(1));
}

// Guards against spending the whole retry budget on an error that can never pass.
#[apply(on_every_backend)]
fn a_request_that_cannot_work_is_not_retried() {
    let server = Server::start();
    server.store.set("k", "text").done();
    let requests = server.count(Requests::All);
    assert_eq!(server.store.set("k", &f64::NAN).failure().kind(), ErrorKind::InvalidInput);
    assert_eq!(requests.hits(), 0);
    assert_eq!(server.store.increment("k", 1).failure().kind(), ErrorKind::WrongType);
    assert_eq!(server.store.restore("k", At::Version(9)).failure().kind(), ErrorKind::NotFound);
    assert_eq!(requests.hits(), 2);
}

#[apply(on_every_backend)]
fn a_jump_of_the_wall_clock_neither_hastens_nor_delays_a_retry() {
    let server = Server::with(settings().retry(Retry::default()));
    server.inject(Fault::fail_before(Requests::Writes).times(1));
    let mut set = server.store.set("k", &1);
    for jumped in [server.clock.now() + HOUR, server.clock.now() - HOUR] {
        server.settle();
        server.clock.jump_to(jumped);
    }
    server.assert_waiting(&mut set);
    assert_eq!(server.store.queue_len("k"), 1);
    server.pass(Retry::default().first_delay);
    assert_eq!(set.done(), 1);
}
