use std::time::Duration;

use playervault::{EventKind, Session};

use crate::support::*;

#[track_caller]
fn failed_join(server: &Server, kind: ErrorKind, cause: &str) -> Session {
    let ada = server.players.join(ADA);
    assert_error(ada.loaded().failure(), kind, cause);
    assert!(ada.has_loaded() && ada.has_errored());
    ada
}

#[apply(on_every_backend)]
fn default_data_is_playable_but_never_saved() {
    let server = Server::start();
    server.store_coins(500);
    let ada = server.join_errored();
    assert!(ada.has_loaded() && ada.has_errored());
    assert!(matches!(server.events()[..], [EventKind::LoadFailed(_)]));
    assert_eq!(ada.update(COINS, |coins| coins + 1), Ok(1));

    server.pass(HOUR);
    assert_error(ada.save().failure(), ErrorKind::NotLoaded, "never saved");
    ada.leave().done();
    assert_eq!(coins(&server.join(ADA)), 500);
    assert_eq!(history(server.players.store(), ADA_KEY).len(), 1);
}

#[apply(on_every_backend)]
fn a_load_that_fails_validation_leaves_no_lock_and_no_change() {
    let server = Server::start().playing(|game| {
        game.validate(|record| match record.decode::<Save>()?.coins {
            0 => panic!("a bug in the validator"),
            _ => Err(Error::rejected("too rich")),
        })
    });
    let store = server.players.store();
    let records = [
        (json!({"coins": 9}), ErrorKind::Rejected, "too rich"),
        (json!({"coins": 0}), ErrorKind::Rejected, "a bug in the validator"),
        (json!({"coins": "nine"}), ErrorKind::WrongType, "coins"),
        (json!([9]), ErrorKind::WrongType, "map"),
    ];
    for (record, kind, cause) in records {
        let version = store.set(ADA_KEY, &record).done();
        let ada = failed_join(&server, kind, cause);
        assert_eq!(holder(store, ADA_KEY), None);
        ada.leave().done();
        assert_eq!(info(store, ADA_KEY).version(), version);
    }
}

#[apply(on_every_backend)]
fn a_load_that_fails_after_taking_the_lock_gives_it_back() {
    let server = Server::start();
    let (held, ada) = server.stall(|| server.players.join(ADA));
    server.inject(Fault::fail_before(Requests::Reads).times(ATTEMPTS));
    held.lift();
    assert_eq!(ada.loaded().failure().kind(), ErrorKind::Unavailable);
    assert_eq!(holder(server.players.store(), ADA_KEY), None);
}

#[apply(on_every_backend)]
fn a_player_who_is_still_elsewhere_gets_a_distinct_error_and_disturbs_nothing() {
    let server = Server::start();
    let neighbour = server.neighbour().playing(|game| game.lock_wait(Duration::ZERO));
    let playing = server.join(ADA);
    failed_join(&neighbour, ErrorKind::SessionLocked, "first").leave().done();
    playing.set(COINS, 5).unwrap();
    playing.leave().done();
    assert_eq!(coins(&neighbour.join(ADA)), 5);
}
