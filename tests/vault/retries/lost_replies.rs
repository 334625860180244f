use playervault::{Pending, Retry};

use crate::support::*;

/// Starts a request whose write applies, loses its reply, and is held before it is sent again.
fn in_doubt<T>(server: &Server, start: impl FnOnce() -> Pending<T>) -> Pending<T> {
    server.inject(Fault::fail_after(Requests::Writes).times(1));
    server.stall(start).1
}

#[apply(on_every_backend)]
fn a_set_whose_reply_is_lost_does_not_overwrite_a_later_write() {
    let server = Server::start();
    let set = in_doubt(&server, || server.store.set("k", &1));
    server.neighbour().store.set("k", &2).done();
    server.heal();
    assert_eq!(set.done(), 1);
    assert_eq!((server.number("k"), history(&server.store, "k").len()), (Some(2), 2));
}

#[apply(on_every_backend)]
fn an_increment_whose_reply_is_lost_applies_once_though_others_wrote_since() {
    let server = Server::start();
    let increment = in_doubt(&server, || server.store.increment("k", 1));
    assert_eq!(server.neighbour().store.increment("k", 10).done(), 11);
    server.heal();
    assert_eq!((increment.done(), server.number("k")), (1, Some(11)));
}

#[apply(on_every_backend)]
fn a_write_that_may_have_applied_is_never_reported_as_not_written() {
    let server = Server::start();
    server.inject(Fault::fail_after(Requests::Writes).times(1));
    server.inject(Fault::fail_before(Requests::Writes).times(ATTEMPTS - 1));
    assert_eq!(server.store.increment("k", 1).failure().kind(), ErrorKind::OutcomeUnknown);
    assert_eq!(server.store.increment("k", 1).done(), 2);
}

#[apply(on_every_backend)]
fn a_resend_after_days_never_applies_twice() {
    let server = Server::start();
    let increment = in_doubt(&server, || server.store.increment("k", 1));
    server.clock.advance(100 * HOUR);
    server.neighbour().store.set("other", &1).done();
    server.heal();
    let outcome = increment.outcome().map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(1) | Err(ErrorKind::OutcomeUnknown)), "{outcome:?}");
    assert_eq!(server.number("k"), Some(1));
}

#[apply(on_every_backend)]
fn a_lock_and_an_unlock_whose_replies_are_lost_still_succeed() {
    let server = Server::start();
    let lost = server.inject(Fault::fail_after(Requests::Writes).times(1));
    let lock = server.lock("k", no_wait());
    assert_eq!((lost.hits(), lock.set(&1).done()), (1, 1));

    let unlock = in_doubt(&server, || lock.unlock_with(&2));
    let neighbour = server.neighbour();
    let next = neighbour.lock("k", no_wait());
    server.heal();
    assert_eq!((unlock.done(), next.set(&3).done()), (2, 3));
}

#[apply(on_every_backend)]
fn a_lock_that_was_given_up_in_doubt_is_released() {
    let server = Server::start();
    server.inject(Fault::fail_after(Requests::Writes).times(ATTEMPTS));
    assert_eq!(server.store.lock::<i64>("k").failure().kind(), ErrorKind::OutcomeUnknown);
    assert_eq!(holder(&server.store, "k"), None);
}

// Guards against one unanswered save making every later save of the session fail.
#[apply(on_every_backend)]
fn a_session_keeps_saving_after_a_save_whose_reply_was_lost() {
    for attempts in [1, 2] {
        let retry = Retry::default()
            .with_attempts(attempts)
            .with_first_delay(std::time::Duration::ZERO)
            .with_max_delay(HOUR);
        let server = Server::with(settings().retry(retry));
        let ada = server.join(ADA);
        ada.save().done();
        ada.push(ITEMS, "sword".into()).unwrap();
        server.inject(Fault::fail_after(Requests::Writes).times(1));
        assert_eq!(ada.save().outcome().is_ok(), attempts == 2);
        assert_eq!(history(server.players.store(), ADA_KEY).len(), 2);

        ada.push(ITEMS, "shield".into()).unwrap();
        ada.save().done();
        let saved: Save = server.players.store().get(ADA_KEY).done().unwrap();
        assert_eq!(saved.items, ["sword", "shield"]);
        assert_eq!(ada.save_error(), None);
    }
}

#[apply(on_every_backend)]
fn a_leave_whose_reply_is_lost_succeeds_though_the_player_has_moved_on() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    let leave = in_doubt(&server, || ada.leave());
    let moved = neighbour.join(ADA);
    assert_eq!(moved.update(COINS, |coins| coins + 1), Ok(6));
    moved.save().done();

    server.heal();
    leave.done();
    assert_eq!(server.saved_coins(), Some(6));
    assert_eq!(holder(server.players.store(), ADA_KEY).unwrap(), "second");
}

#[apply(on_every_backend)]
fn a_receipt_is_granted_once_whichever_reply_is_lost() {
    let server = Server::start();
    let ada = server.join(ADA);
    let cases = [("a", "a", 1), ("b", "b", ATTEMPTS), ("c", ADA_KEY, 1), ("d", ADA_KEY, ATTEMPTS)];
    for (bought, (id, key, losses)) in (1..).zip(cases) {
        let lost = server.inject(Fault::fail_after(Requests::Writes).on_key(key).times(losses));
        let first = server.players.process_receipt(coin_pack(id)).outcome();
        assert_eq!(lost.hits(), losses);
        assert!(first.is_ok() || losses == ATTEMPTS, "{first:?}");
        server.players.process_receipt(coin_pack(id)).done();
        assert_eq!((coins(&ada), server.saved_coins()), (100 * bought, Some(100 * bought)));
    }
    ada.leave().done();
    assert_eq!(coins(&server.join(ADA)), 400);
}
