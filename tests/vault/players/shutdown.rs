use playervault::{EventKind, Retry};

use crate::support::*;

#[apply(on_every_backend)]
fn after_shutdown_150_players_are_whole_and_none_is_locked() {
    let server = Server::start();
    let save_of = |id: u64| Save { coins: id, items: vec![format!("sword {id}")] };
    let sessions: Vec<_> = (0..150).map(|id| server.players.join(id)).collect();
    for (id, session) in (0..).zip(&sessions) {
        session.loaded().done();
        drop((id % 2 == 0).then(|| session.save()));
        session.set("", save_of(id)).unwrap();
    }
    // All are held at once, so none waits for another.
    let held = server.inject(Fault::hold(Requests::Writes));
    let shutdown = server.vault.shutdown(PATIENCE);
    await_hits(&held, 150);
    held.lift();
    shutdown.done();

    let neighbour = server.neighbour();
    for session in sessions {
        assert!(session.has_ended());
        assert_eq!(holder(neighbour.players.store(), &session.player().key()), None);
    }
    drop(neighbour);
    let server = server.restart();
    for id in 0..150 {
        assert_eq!(server.players.store().get(&format!("User_{id}")).done(), Some(save_of(id)));
    }
}

// Guards against shutdown returning while a save is still running or sitting out a long pause.
#[apply(on_every_backend)]
fn shutdown_waits_for_the_running_save_and_cuts_retry_pauses_short() {
    let retry = Retry::default().with_attempts(3).with_first_delay(HOUR).with_max_delay(HOUR);
    let server = Server::with(settings().retry(retry));
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    server.inject(Fault::fail_before(Requests::Writes).times(1));
    drop(ada.leave());
    let (held, mut shutdown) = server.stall(|| server.vault.shutdown(PATIENCE));
    assert!(shutdown.try_take().is_none());
    held.lift();
    shutdown.done();
    assert_eq!(server.neighbour().saved_coins(), Some(5));
}

#[apply(on_every_backend)]
fn the_deadline_reports_who_was_not_saved_with_their_data() {
    for fault in [Fault::fail_before, Fault::hold] {
        let server = Server::start();
        let (ada, bob) = (server.join(ADA), server.join(2));
        ada.set(COINS, 5).unwrap();
        server.inject(fault(Requests::Writes).on_key(ADA_KEY));
        let shutdown = server.vault.shutdown(HOUR);
        bob.leave().done();
        let left = ada.leave();
        server.clock.advance(HOUR);

        let report = shutdown.failure();
        let mut lines = Vec::new();
        report.write_unsaved("PlayerData", &mut lines).unwrap();
        let expected = json!({"store": "PlayerData", "schema": 0, "base_version": 0, "key": ADA_KEY, "value": {"coins": 5, "items": []}});
        assert_eq!(serde_json::from_slice::<Value>(&lines).unwrap(), expected);
        assert!(left.outcome().is_err());
        assert!(matches!(server.events().pop(), Some(EventKind::Ended { unsaved: Some(_), .. })));
        assert_eq!(server.vault.shutdown(HOUR).failure().unsaved().len(), 1);
    }
}

#[apply(on_every_backend)]
fn a_player_lost_to_another_server_is_reported_too() {
    let server = Server::start();
    let _ada = server.join(ADA);
    server.neighbour().seize_ada().unlock().done();
    let report = server.vault.shutdown(PATIENCE).failure();
    let unsaved: Vec<_> = report.unsaved().iter().map(|u| (&*u.key, u.error.kind())).collect();
    assert_eq!(unsaved, [(ADA_KEY, ErrorKind::LockLost)]);
}

#[apply(on_every_backend)]
fn everything_new_is_refused_from_the_call_to_shutdown_on() {
    let server = Server::start();
    let ada = server.join(ADA);
    let (held, shutdown) = server.stall(|| server.vault.shutdown(PATIENCE));
    let assert_closed = || {
        let errors = [
            ada.set(COINS, 5).unwrap_err(),
            server.store.set("k", &1).failure(),
            server.players.join(2).loaded().failure(),
            server.players.process_receipt(coin_pack("r")).failure().reason,
        ];
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Closed; 4]);
    };
    assert_closed();
    held.lift();
    shutdown.done();
    assert_closed();
}

#[apply(on_every_backend)]
fn shutdown_during_a_load_leaves_the_record_as_it_was() {
    let server = Server::start();
    let (held, ada) = server.stall(|| server.players.join(ADA));
    let shutdown = server.vault.shutdown(PATIENCE);
    held.lift();
    shutdown.done();
    assert_eq!(ada.loaded().failure().kind(), ErrorKind::Closed);
    assert_eq!(server.neighbour().saved_coins(), None);
}

#[apply(on_every_backend)]
fn dropping_the_vault_saves_the_sessions_that_outlive_it() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    drop(server);
    assert!(ada.has_ended());
    assert_eq!(coins(&neighbour.join(ADA)), 5);
}

#[apply(on_every_backend)]
fn dropping_the_vault_saves_though_another_handle_keeps_it_open() {
    let server = Server::start();
    let (neighbour, kept_by_a_handler) = (server.neighbour(), server.store.clone());
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    drop(server);
    assert_eq!(neighbour.saved_coins(), Some(5));
    assert_eq!(kept_by_a_handler.increment("still open", 1).done(), 1);
}
