use playervault::{EventKind, Player, UserId};

use crate::support::*;

#[apply(on_every_backend)]
fn there_is_no_data_until_the_load_is_over() {
    let server = Server::start();
    server.store_coins(5);
    let (held, ada) = server.stall(|| server.players.join(ADA));
    assert!(!ada.has_loaded() && !ada.has_errored());
    assert_eq!(ada.get(COINS).unwrap_err().kind(), ErrorKind::NotLoaded);
    assert_eq!(ada.set(COINS, 1).unwrap_err().kind(), ErrorKind::NotLoaded);

    held.lift();
    ada.loaded().done();
    assert!(ada.has_loaded() && !ada.has_errored());
    assert_eq!(coins(&ada), 5);
    assert!(matches!(server.events()[..], [EventKind::Loaded]));
}

#[apply(on_every_backend)]
fn each_character_has_a_record_of_its_own_that_names_the_user() {
    let server = Server::start();
    let sessions = [server.join(ADA), server.join(Player::with_slot(ADA, "mage"))];
    for (coins, session) in (1..).zip(sessions) {
        session.set(COINS, coins).unwrap();
        session.leave().done();
    }
    for (coins, key) in [(1, ADA_KEY), (2, "User_1/Profile/mage")] {
        assert_eq!(server.players.store().get::<Save>(key).done().unwrap().coins, coins);
        assert_eq!(info(server.players.store(), key).user_ids(), [UserId::from(ADA)]);
    }
}

#[apply(on_every_backend)]
fn join_leave_and_rejoin_during_one_load_are_separate_sessions() {
    let server = Server::start();
    server.store_coins(5);
    let (held, first) = server.stall(|| server.players.join(ADA));
    let left = first.leave();
    let second = server.players.join(ADA);
    held.lift();
    left.done();
    second.loaded().done();

    assert_ne!(first.id(), second.id());
    assert_eq!(first.set(COINS, 0).unwrap_err().kind(), ErrorKind::Closed);
    drop(first);
    assert_eq!(second.update(COINS, |coins| coins + 1), Ok(6));
    second.save().done();
    assert_eq!(server.saved_coins(), Some(6));
}

// Guards against a ghost session that finishes loading after the player left and keeps the lock.
#[apply(on_every_backend)]
fn leaving_during_the_load_leaves_no_session_lock_or_version() {
    let server = Server::start();
    let (held, ada) = server.stall(|| server.players.join(ADA));
    let (loaded, left) = (ada.loaded(), ada.leave());
    assert_eq!(loaded.failure().kind(), ErrorKind::Closed);
    held.lift();
    left.done();

    server.pass(HOUR);
    assert!(ada.has_ended() && !ada.has_loaded());
    assert_eq!((holder(server.players.store(), ADA_KEY), server.saved_coins()), (None, None));
    assert!(matches!(server.events()[..], [EventKind::Ended { error: None, unsaved: None }]));
}

#[apply(on_every_backend)]
fn leaving_ends_the_wait_for_another_session() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let playing = server.join(ADA);
    for host in [&server, &neighbour] {
        let waiting = host.players.join(ADA);
        host.settle();
        waiting.leave().done();
    }
    playing.set(COINS, 5).unwrap();
    playing.leave().done();
    server.pass(HOUR);
    assert_eq!((holder(server.players.store(), ADA_KEY), server.saved_coins()), (None, Some(5)));
}

#[apply(on_every_backend)]
fn a_second_device_reads_only_after_the_first_has_saved_and_ended() {
    let server = Server::start();
    let first = server.join(ADA);
    let second = server.players.join(ADA);
    server.pass(SECOND);
    first.set(COINS, 5).unwrap();
    first.save().done();
    assert!(!second.has_loaded());
    first.set(COINS, 6).unwrap();
    first.leave().done();
    server.run(second.loaded()).unwrap();
    assert_eq!(coins(&second), 6);
}

#[apply(on_every_backend)]
fn a_bad_id_or_slot_fails_the_load() {
    let server = Server::start();
    let bad = [
        (Player::from(""), "empty"),
        (Player::from("1/Profile/mage"), "contains a /"),
        (Player::from("x".repeat(255)), "limit of 255"),
        (Player::with_slot(ADA, ""), "slot"),
    ];
    for (player, cause) in bad {
        let session = server.players.join(player);
        assert_error(session.loaded().failure(), ErrorKind::InvalidInput, cause);
        session.leave().done();
    }
}

#[apply(on_every_backend)]
fn bad_rules_are_refused_when_the_players_are_built() {
    let server = Server::start();
    let bad = [
        (game(&server.vault).defaults([1, 2]), "defaults"),
        (game(&server.vault).autosave_every(MILLISECOND), "autosave"),
        (game(&server.vault).product("coins", |_, _| Ok(())), "two handlers"),
    ];
    for (rules, cause) in bad {
        assert_error(rules.build().unwrap_err(), ErrorKind::InvalidInput, cause);
    }
}
