use playervault::Session;

use crate::support::*;

/// Runs `meanwhile` while another thread is halfway through a transaction that sets 5 coins.
fn during_a_transaction<T>(session: &Session, meanwhile: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (pause, stop) = Pause::new();
        scope.spawn(move || session.transact(|tx| tx.set(COINS, 5).map(|()| stop())).unwrap());
        pause.await_reached();
        meanwhile()
    })
}

#[apply(on_every_backend)]
fn using_a_session_inside_its_own_transaction_is_an_error() {
    let server = Server::start();
    let (ada, bob) = (server.join(ADA), server.join(2));
    let outer = ada.transact(|tx| {
        for inner in [ada.get(COINS).map(drop), ada.set(COINS, 9), ada.save().wait()] {
            assert_error(inner.unwrap_err(), ErrorKind::InvalidInput, "callback");
        }
        tx.set(COINS, coins(&bob) + 1)
    });
    assert_eq!((outer, coins(&ada)), (Ok(()), 1));
}

#[apply(on_every_backend)]
fn leaving_inside_a_transaction_saves_all_of_it() {
    let server = Server::start();
    let ada = server.join(ADA);
    let left = ada.transact(|tx| {
        let left = ada.leave();
        tx.set(COINS, 5).map(|()| left)
    });
    left.unwrap().done();
    assert_eq!(server.saved_coins(), Some(5));
}

#[apply(on_every_backend)]
fn a_slow_transaction_holds_up_only_its_own_player() {
    let server = Server::start();
    let (ada, bob) = (server.join(ADA), server.join(2));
    for finish in [Session::save, Session::leave] {
        let finished = during_a_transaction(&ada, || {
            let finished = finish(&ada);
            bob.update(COINS, |coins| coins + 1).unwrap();
            bob.save().done();
            finished
        });
        finished.done();
        assert_eq!(server.saved_coins(), Some(5));
    }
}

#[apply(on_every_backend)]
fn a_slow_transaction_holds_up_nobody_when_its_lock_is_lost() {
    let server = Server::start();
    let ada = server.join(ADA);
    let (held, save) = server.stall(|| ada.save());
    server.neighbour().seize_ada().unlock().done();
    during_a_transaction(&ada, || {
        held.lift();
        server.store.set("other", &1).done();
        server.settle();
    });
    assert_eq!(save.failure().kind(), ErrorKind::LockLost);
}

#[apply(on_every_backend)]
fn a_stuck_transaction_does_not_hold_shutdown_past_its_deadline() {
    let server = Server::start();
    let ada = server.join(ADA);
    let report = during_a_transaction(&ada, || server.vault.shutdown(MILLISECOND).failure());
    assert!(report.to_string().contains(ADA_KEY), "{report}");
    assert!(ada.has_ended());
    assert_eq!(coins(&ada), 5);
}

#[apply(on_every_backend)]
fn leaving_default_data_does_not_block_on_a_slow_transaction() {
    let server = Server::start();
    let errored = server.join_errored();
    during_a_transaction(&errored, || errored.leave()).done();
    assert!(errored.has_ended());
}

#[apply(on_every_backend)]
fn two_callbacks_that_want_each_others_session_do_not_deadlock() {
    let server = Server::start();
    let (ada, bob, both_inside) = (server.join(ADA), server.join(2), std::sync::Barrier::new(2));
    let peek = |own: &playervault::Session, other: &playervault::Session| {
        own.transact(|_| {
            both_inside.wait();
            other.get(COINS)
        })
    };
    let outcomes = std::thread::scope(|scope| {
        let other_thread = scope.spawn(|| peek(&ada, &bob));
        [peek(&bob, &ada), other_thread.join().unwrap()]
    });
    assert!(
        outcomes
            .iter()
            .flat_map(|outcome| outcome.as_ref().err())
            .any(|error| error.kind() == ErrorKind::Busy)
    );
}
