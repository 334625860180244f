//! The fault injector itself, which games use in their own tests.

use crate::support::*;

#[apply(on_every_backend)]
fn a_fault_meets_only_its_kind_key_and_connection() {
    let server = Server::start();
    let fault = server.inject(Fault::fail_before(Requests::Writes).on_key("k"));
    assert_eq!(server.store.set("other", &1).done(), 1);
    assert_eq!(server.neighbour().store.set("k", &1).done(), 1);
    assert_eq!((server.number("k"), fault.hits()), (Some(1), 0));

    assert_eq!(server.store.set("k", &2).failure().kind(), ErrorKind::Unavailable);
    fault.lift();
    assert_eq!((server.store.set("k", &2).done(), fault.hits()), (2, ATTEMPTS));
}

#[apply(on_every_backend)]
fn a_delayed_request_arrives_when_the_clock_says() {
    let server = Server::start();
    server.inject(Fault::delay(Requests::Reads, SECOND));
    let mut read = server.store.get::<i64>("k");
    server.pass(SECOND - MILLISECOND);
    server.assert_waiting(&mut read);
    server.neighbour().store.set("k", &1).done();
    server.pass(MILLISECOND);
    assert_eq!(read.done(), Some(1));
}

#[apply(on_every_backend)]
fn healing_lets_held_and_delayed_requests_go_on() {
    let server = Server::start();
    for fault in [Fault::hold(Requests::Reads), Fault::delay(Requests::Reads, HOUR)] {
        server.inject(fault);
        let mut read = server.store.get::<i64>("k");
        server.assert_waiting(&mut read);
        server.heal();
        server.settle();
        assert_eq!(read.done(), None);
    }
}
