use playervault::EventKind;

use crate::support::*;

#[apply(on_every_backend)]
fn a_newcomer_gets_the_final_save_or_the_lagging_server_can_write_no_more() {
    let lagging = Server::mortal();
    let next = lagging.neighbour();
    let [ada, bob] = [ADA, 2].map(|id| lagging.join(id));
    for session in [&ada, &bob] {
        session.set(COINS, 1).unwrap();
        session.save().done();
        session.set(COINS, 2).unwrap();
    }
    lagging.inject(Fault::hold(Requests::Leases));
    let [(ada_lag, ada_left), (bob_lag, bob_left)] =
        [&ada, &bob].map(|session| lagging.stall(|| session.leave()));
    let [new_ada, new_bob] = [ADA, 2].map(|id| next.players.join(id));
    next.pass(SECOND);
    assert!(!new_ada.has_loaded() && !new_bob.has_loaded());

    ada_lag.lift();
    ada_left.done();
    next.pass(SECOND);
    new_ada.loaded().done();
    assert_eq!(coins(&new_ada), 2);

    next.pass(LEASE);
    new_bob.loaded().done();
    new_bob.leave().done();
    bob_lag.lift();
    assert_eq!(bob_left.failure().kind(), ErrorKind::LockLost);
    assert_eq!(coins(&next.join(2)), 1);
}

#[apply(on_every_backend)]
fn a_displaced_session_ends_and_hands_over_what_it_could_not_save() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let ada = server.join(ADA);
    let _taker = neighbour.seize_ada();
    ada.set(COINS, 5).unwrap();
    server.run_until(|| ada.has_ended().then_some(()));

    let Some(EventKind::Ended { error: Some(error), unsaved: Some(unsaved) }) =
        server.events().pop()
    else {
        panic!("the game was not told");
    };
    assert_error(error, ErrorKind::LockLost, "second");
    assert_eq!((&*unsaved.key, unsaved.value.decode::<Save>().unwrap().coins), (ADA_KEY, 5));
    for refused in [ada.set(COINS, 6), ada.save().outcome(), ada.leave().outcome()] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::LockLost);
    }
    assert_eq!(server.saved_coins(), None);
}

// Guards against a server that remembers a lost lock and turns the player away for good.
#[apply(on_every_backend)]
fn a_server_that_lost_a_player_takes_them_back() {
    let server = Server::start();
    let old = server.join(ADA);
    server.neighbour().seize_ada().unlock_with(&Save { coins: 7, items: vec![] }).done();
    let new = server.join(ADA);
    assert_eq!(old.leave().failure().kind(), ErrorKind::LockLost);
    assert_eq!(new.update(COINS, |coins| coins + 1), Ok(8));
    new.leave().done();
    assert_eq!(server.saved_coins(), Some(8));
}

// Guards against a live session writing back a record that has just been deleted.
#[apply(on_every_backend)]
fn a_session_cannot_bring_back_a_record_that_was_removed_under_it() {
    let server = Server::start();
    let operator = server.neighbour();
    server.store_coins(5);
    let ada = server.join(ADA);
    operator.seize_ada().unlock().done();
    operator.players.store().remove(ADA_KEY).done();

    ada.set(COINS, 6).unwrap();
    assert_eq!(ada.save().failure().kind(), ErrorKind::LockLost);
    assert_eq!(server.saved_coins(), None);
}
