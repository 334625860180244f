use std::sync::mpsc::channel;

use crate::support::*;

#[derive(Debug, PartialEq)]
enum Refusal {
    TooPoor,
    Vault(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Vault(error)
    }
}

#[apply(on_every_backend)]
fn a_transform_sees_the_latest_value_and_its_info() {
    let server = Server::start();
    drop(server.store.set("k", &1));
    drop(server.store.set("k", &2));
    let seen = server.store.transform("k", |entry| {
        let seen = (entry.get::<i64>()?, entry.info().map(|info| info.version()));
        entry.set(&3).map(|()| seen)
    });
    let seen = seen.done();
    assert_eq!((seen.output, seen.version), ((Some(2), Some(2)), Some(3)));
}

#[apply(on_every_backend)]
fn a_cancelled_update_writes_nothing() {
    let server = Server::start();
    server.store.set("k", &1).done();
    assert_eq!(server.store.update("k", |_: Option<i64>| None).done(), None);
    assert_eq!((server.number("k"), history(&server.store, "k").len()), (Some(1), 1));
}

#[apply(on_every_backend)]
fn the_callers_own_error_comes_back_and_writes_nothing() {
    let server = Server::start();
    let refused = server.store.transform("k", |entry| {
        entry.set(&1)?;
        Err::<(), _>(Refusal::TooPoor)
    });
    assert_eq!(refused.failure(), Refusal::TooPoor);
    assert_eq!(server.number("k"), None);
}

#[apply(on_every_backend)]
fn a_panic_writes_nothing_and_harms_no_other_request() {
    let server = Server::start();
    let before = server.store.increment("k", 1);
    let panicking = server.store.transform("k", |entry| -> Result<(), Error> {
        entry.set(&99)?;
        panic!("a bug in the game")
    });
    let after = server.store.increment("k", 1);
    assert_error(panicking.failure(), ErrorKind::Rejected, "a bug in the game");
    assert_eq!((before.done(), after.done()), (1, 2));
}

#[apply(on_every_backend)]
fn an_update_runs_again_when_another_server_wrote_first() {
    let server = Server::start();
    let (saw, seen) = channel();
    let (held, update) = server.stall(|| {
        server.store.update("k", move |old: Option<i64>| {
            saw.send(old).unwrap();
            Some(old.unwrap_or(0) + 1)
        })
    });
    server.neighbour().store.set("k", &10).done();
    held.lift();
    assert_eq!(update.done(), Some(11));
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [None, Some(10)]);
}

#[apply(on_every_backend)]
fn a_slow_transform_holds_up_neither_other_keys_nor_the_lease() {
    let server = Server::mortal();
    let _lock = server.lock("locked", no_wait());
    let (pause, stop) = Pause::new();
    let slow = server.store.update("slow", move |_| {
        stop();
        Some(1)
    });
    pause.await_reached();

    assert_eq!(server.store.increment("other", 1).done(), 1);
    let renewals = server.count(Requests::Leases);
    server.clock.advance(LEASE / 2);
    await_hits(&renewals, 1);
    drop(pause);
    assert_eq!(slow.done(), Some(1));
}

#[apply(on_every_backend)]
fn waiting_inside_a_transform_is_an_error_and_the_request_still_runs() {
    let server = Server::start();
    let store = server.store.clone();
    let inner = server.store.transform("k", move |_| Ok::<_, Error>(store.set("k", &7).wait()));
    assert_error(inner.done().output.unwrap_err(), ErrorKind::InvalidInput, "callback");
    assert_eq!(server.number("k"), Some(7));
}

#[apply(on_every_backend)]
fn waiting_updates_share_a_commit_in_order_and_one_that_fails_harms_no_other() {
    let server = Server::start();
    let store = &server.store;
    let (held, first) = server.stall(|| store.increment("k", 1));
    let (second, panics) = (store.increment("k", 2), store.update::<i64>("k", |_| panic!("a bug")));
    let (overflows, doubles) =
        (store.increment("k", i64::MAX), store.update("k", |n: Option<i64>| n.map(|n| n * 2)));
    let (read, last) = (store.get::<i64>("k"), store.increment("k", 1));
    held.lift();
    assert_eq!(
        [first.done(), second.done(), doubles.done().unwrap(), read.done().unwrap(), last.done()],
        [1, 3, 6, 6, 7]
    );
    assert_error(panics.failure(), ErrorKind::Rejected, "a bug");
    assert_error(overflows.failure(), ErrorKind::InvalidInput, "overflows");
    assert_eq!(history(store, "k").len(), 3);
}

#[apply(on_every_backend)]
fn updates_that_share_a_commit_run_again_after_a_conflict_and_fail_together() {
    let server = Server::start();
    let (store, neighbour) = (&server.store, server.neighbour());
    let together = |fault: Fault| {
        let (held, _) = server.stall(|| store.set("k", &0));
        let sums = [1, 2].map(|by| store.increment("k", by));
        let next = server.inject(fault);
        held.lift();
        await_hits(&next, 1);
        (next, sums)
    };
    let (held, sums) = together(Fault::hold(Requests::Writes).times(1));
    neighbour.store.set("k", &10).done();
    held.lift();
    assert_eq!(sums.map(|sum| sum.done()), [11, 13]);

    let (_, sums) = together(Fault::fail_before(Requests::Writes).times(ATTEMPTS));
    assert_eq!(sums.map(|sum| sum.failure().kind()), [ErrorKind::Unavailable; 2]);
    assert_eq!(server.number("k"), Some(0));
}
