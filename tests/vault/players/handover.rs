use std::time::Duration;

use playervault::{EventKind, WhenLocked};

use crate::support::*;

const GRACE: Duration = Duration::from_millis(250);

/// With the clock standing still.
#[track_caller]
fn await_request(server: &Server) -> String {
    let asker = |event| match event {
        EventKind::ReleaseRequested { by } => Some(by),
        _ => None,
    };
    server.await_without_time(|| server.events().into_iter().find_map(asker))
}

// Scenario 5.
#[apply(on_every_backend)]
fn a_second_device_gets_all_that_the_first_did_without_any_time_passing() {
    let server = Server::start();
    let neighbour = server.neighbour();
    for (coins_then, other, name) in [(10, &neighbour, "second"), (20, &server, "first")] {
        let first = server.join(ADA);
        let second = other.players.join_with(ADA, WhenLocked::HandOver);
        assert_eq!(await_request(&server), name);
        assert!(!second.has_loaded());
        first.set(COINS, coins_then).unwrap();
        first.leave().done();
        second.loaded().done();
        assert_eq!(coins(&second), coins_then);
        second.leave().done();
    }
}

#[apply(on_every_backend)]
fn a_game_that_does_nothing_lets_go_after_the_grace() {
    let server = Server::start();
    let (neighbour, first) = (server.neighbour(), server.join(ADA));
    let second = neighbour.players.join_with(ADA, WhenLocked::HandOver);
    await_request(&server);
    server.pass(GRACE - MILLISECOND);
    first.set(COINS, 5).unwrap();
    server.pass(MILLISECOND);
    second.loaded().done();
    assert_eq!((coins(&second), first.set(COINS, 6).unwrap_err().kind()), (5, ErrorKind::Closed));
}

#[apply(on_every_backend)]
fn handing_over_is_the_default() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let players = playervault::Players::builder(&neighbour.vault, "PlayerData").build().unwrap();
    let _first = server.join(ADA);
    let second = players.join(ADA);
    server.run(second.loaded()).unwrap();
}

#[apply(on_every_backend)]
fn a_join_that_waits_or_fails_leaves_the_holder_alone() {
    let server = Server::start();
    let (neighbour, first) = (server.neighbour(), server.join(ADA));
    let failing = neighbour.players.join_with(ADA, WhenLocked::Fail);
    assert_error(failing.loaded().failure(), ErrorKind::SessionLocked, "first");
    let waiting = neighbour.players.join_with(ADA, WhenLocked::Wait);
    (0..3).for_each(|_| server.pass(SECOND));
    assert!(!first.has_ended() && !waiting.has_loaded());
}

#[apply(on_every_backend)]
fn the_newcomer_waits_for_a_final_save_that_is_failing() {
    let server = Server::start();
    let (neighbour, first) = (server.neighbour(), server.join(ADA));
    first.set(COINS, 5).unwrap();
    let failing = server.inject(Fault::fail_before(Requests::Writes).on_key(ADA_KEY));
    let second = neighbour.players.join_with(ADA, WhenLocked::HandOver);
    await_request(&server);
    (0..3).for_each(|_| server.pass(SECOND));
    assert!(!second.has_loaded());
    failing.lift();
    server.run(second.loaded()).unwrap();
    assert_eq!(coins(&second), 5);
}

#[apply(on_every_backend)]
fn a_request_for_an_earlier_session_does_not_end_a_later_one() {
    let server = Server::start();
    let (neighbour, first) = (server.neighbour(), server.join(ADA));
    let (letter, asking) =
        neighbour.stall(|| neighbour.players.join_with(ADA, WhenLocked::HandOver));
    drop(asking);
    first.leave().done();
    let later = server.join(ADA);
    let read = server.count(Requests::Writes);
    letter.lift();
    await_hits(&read, 1);
    server.pass(SECOND);
    assert!(later.set(COINS, 1).is_ok());
}

#[apply(on_every_backend)]
fn a_failed_load_can_be_retried_in_the_same_session() {
    let server = Server::start();
    server.store_coins(5);
    let ada = server.join_errored();
    ada.set(COINS, 99).unwrap();
    ada.retry_load().done();
    assert_eq!((coins(&ada), ada.has_errored()), (5, false));
    ada.set(COINS, 6).unwrap();
    ada.retry_load().done();
    ada.leave().done();
    assert_eq!(
        (server.saved_coins(), ada.retry_load().failure().kind()),
        (Some(6), ErrorKind::Closed)
    );
    assert_eq!(server.players.join("a/b").retry_load().failure().kind(), ErrorKind::InvalidInput);
}

#[apply(on_every_backend)]
fn leaving_during_a_retry_leaves_no_lock() {
    let server = Server::start();
    let ada = server.join_errored();
    let (held, _retry) = server.stall(|| ada.retry_load());
    let left = ada.leave();
    held.lift();
    left.done();
    assert_eq!(holder(server.players.store(), ADA_KEY), None);
}

#[apply(on_every_backend)]
fn an_abandoned_login_does_not_send_a_later_one_away() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let held = neighbour.inject(Fault::hold(Requests::Reads).on_key(ADA_KEY).times(1));
    let abandoned = neighbour.players.join_with(ADA, WhenLocked::HandOver);
    await_hits(&held, 1);
    server.pass(MILLISECOND);
    let live = server.join(ADA);
    let letters = neighbour.count(Requests::Writes);
    held.lift();
    await_hits(&letters, 1);
    (0..3).for_each(|_| [&neighbour, &server].into_iter().for_each(|each| each.pass(SECOND)));
    assert!(!live.has_ended() && !abandoned.has_loaded());
}

#[apply(on_every_backend)]
fn a_key_fails_at_once_if_the_game_has_chosen_that() {
    let server = Server::start().playing(|game| game.when_locked(WhenLocked::Fail));
    let chest = server.players.join_key("chest");
    chest.loaded().done();
    assert_eq!(
        server.players.join_key("chest").loaded().failure().kind(),
        ErrorKind::SessionLocked
    );
}
