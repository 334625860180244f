use playervault::{Cause, EventKind};

use crate::support::*;

#[apply(on_every_backend)]
fn a_slow_autosave_never_lands_after_the_final_save() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.set(COINS, 1).unwrap();
    let (autosave, ()) = server.stall(|| server.pass(2 * SECOND));
    ada.set(COINS, 2).unwrap();
    let mut left = ada.leave();
    server.assert_waiting(&mut left);
    autosave.lift();
    left.done();

    assert_eq!(coins(&server.neighbour().join(ADA)), 2);
    let causes: Vec<_> =
        history(server.players.store(), ADA_KEY).iter().map(|save| save.causes()).collect();
    assert_eq!(causes, [Cause::Autosave.into(), Cause::Leave.into()]);
}

#[apply(on_every_backend)]
fn no_save_under_way_puts_the_lock_back_after_leave() {
    let server = Server::start();
    let ada = server.join(ADA);
    let (autosave, ()) = server.stall(|| server.pass(2 * SECOND));
    let (left, late_save) = (ada.leave(), ada.save());
    server.pass(2 * SECOND);
    autosave.lift();
    left.done();
    late_save.done();

    let writes = server.count(Requests::Writes);
    server.pass(HOUR);
    assert_eq!((holder(server.players.store(), ADA_KEY), writes.hits()), (None, 0));
}

#[apply(on_every_backend)]
fn changes_are_refused_from_the_call_to_leave_on() {
    let server = Server::start();
    let ada = server.join(ADA);
    let (held, left) = server.stall(|| ada.leave());
    assert_eq!(ada.set(COINS, 5).unwrap_err().kind(), ErrorKind::Closed);
    assert!(!ada.has_ended());
    held.lift();
    left.done();
    ada.leave().done();
    assert!(ada.has_ended());
    assert_eq!(server.saved_coins(), Some(0));
}

#[apply(on_every_backend)]
fn every_change_that_was_accepted_while_leaving_is_saved() {
    let server = Server::start();
    for _ in 0..20 {
        let ada = server.join(ADA);
        let accepted = std::thread::scope(|scope| {
            let earn = || ada.update(COINS, |coins| coins + 1).ok();
            let first = earn();
            let earning = scope.spawn(move || std::iter::from_fn(earn).last());
            ada.save().done();
            ada.leave().done();
            earning.join().unwrap().or(first)
        });
        assert_eq!(server.saved_coins(), accepted);
    }
}

// Guards against a few failed attempts at logout losing everything since the last good save.
#[apply(on_every_backend)]
fn a_failing_final_save_keeps_its_data_and_its_lock_until_it_works() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    let outage = server.inject(Fault::fail_before(Requests::Writes));
    let mut left = ada.leave();
    drop(ada);
    server.run_until(|| (outage.hits() > 10 * ATTEMPTS).then_some(()));
    server.assert_waiting(&mut left);
    assert!(server.events().iter().any(|event| matches!(event, EventKind::SaveFailed(_))));
    assert!(holder(server.neighbour().players.store(), ADA_KEY).is_some());

    let rejoined = server.players.join(ADA);
    server.heal();
    server.run(left).unwrap();
    rejoined.loaded().done();
    assert_eq!(coins(&rejoined), 5);
}

#[apply(on_every_backend)]
fn a_leave_with_nothing_to_save_clears_its_error_once_it_works() {
    let server = Server::start();
    server.store_coins(5);
    let ada = server.join(ADA);
    server.inject(Fault::fail_before(Requests::Writes).times(1));
    ada.leave().done();
    assert_eq!(ada.save_error(), None);
}

// Guards against data loss in a game that forgets to wire up its leave handler.
#[apply(on_every_backend)]
fn dropping_the_last_handle_of_a_session_saves_and_unlocks() {
    let server = Server::start();
    let ada = server.join(ADA);
    drop(ada.clone());
    ada.set(COINS, 5).unwrap();
    drop(ada);
    assert_eq!((server.saved_coins(), holder(server.players.store(), ADA_KEY)), (Some(5), None));
}
