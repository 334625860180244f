use std::time::Duration;

use super::Wire;
use crate::support::*;

#[apply(on_every_backend)]
fn a_private_path_is_in_no_snapshot_patch_parent_or_edit() {
    let server = Server::start().playing(|game| game.private("guard/token").private("pets/*/seed"));
    let ada = server.join(ADA);
    ada.set("guard", json!({"token": "SECRET", "level": 1})).unwrap();
    let mut wire = Wire::to(&ada);
    wire.tick();

    ada.set("guard/token", "SECRET-2").unwrap();
    ada.set("guard", json!({"token": "SECRET-3", "level": 1})).unwrap();
    assert_eq!(wire.feed.poll(), None);
    ada.set("pets/rex/seed", "SECRET").unwrap();
    wire.tick();
    ada.edit(|all: &mut Value| all["pets"]["tom"] = json!({"seed": "SECRET", "age": 2})).unwrap();
    wire.tick();
    ada.set("", json!({"guard": {"token": "SECRET"}, "pets": [{"seed": "SECRET", "age": 1}]}))
        .unwrap();
    assert_eq!(wire.all(), json!({"guard": {}, "pets": [{"age": 1}]}));
    assert!(!["SECRET", "token", "seed"].iter().any(|text| wire.has_carried(text)));
}

#[apply(on_every_backend)]
fn a_path_can_be_marked_and_unmarked_while_the_game_runs() {
    let server = Server::start();
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    ada.push(ITEMS, "SECRET".into()).unwrap();
    server.players.mark_private("items").done();
    assert_eq!(wire.all(), json!({"coins": 0}));
    assert!(!wire.has_carried("SECRET"));
    server.players.mark_public("items").done();
    assert_eq!(wire.all()["items"], json!(["SECRET"]));
}

#[apply(on_every_backend)]
fn an_older_server_hides_what_a_newer_one_made_private() {
    let older = Server::start();
    older.join(2).leave().done();
    let newer = older.neighbour().playing(|game| game.private("declared"));
    newer.players.mark_private("marked").done();
    let ada = newer.join(ADA);
    ada.transact(|tx| tx.set("declared", 1).and_then(|()| tx.set("marked", 2))).unwrap();
    ada.leave().done();
    assert_eq!(Wire::to(&older.join(ADA)).all(), json!({"coins": 0, "items": []}));
}

#[test]
fn a_path_that_hides_nothing_or_everything_is_refused() {
    let server = Server::start();
    for path in ["", "a//b", "~x"] {
        assert_eq!(
            game(&server.vault).private(path).build().unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
        assert_eq!(server.players.mark_private(path).failure().kind(), ErrorKind::InvalidInput);
    }
}

#[apply(on_every_backend)]
fn the_last_mark_counts_however_quickly_it_follows() {
    let server = Server::start().playing(|game| game.private("items"));
    let ada = server.join(ADA);
    let (held, _withdrawn) = server.stall(|| server.players.mark_private("other"));
    let marks = [server.players.mark_public("items"), server.players.mark_private("items")];
    held.lift();
    marks.into_iter().for_each(Finish::done);
    assert_eq!(Wire::to(&ada).all(), json!({"coins": 0}));
}

#[apply(on_every_backend)]
fn saved_paths_are_hidden_in_default_data_too() {
    let server = Server::start();
    server.players.mark_private("items").done();
    let (_holder, neighbour) = (server.join(ADA), server.neighbour());
    let errored = neighbour.players.join_with(ADA, playervault::WhenLocked::Fail);
    errored.loaded().failure();
    assert_eq!(Wire::to(&errored).all(), json!({"coins": 0}));
}

fn store_a_secret(server: &Server) {
    server.players.store().set(ADA_KEY, &json!({"coins": 1, "secret": "SECRET"})).done();
}

#[apply(on_every_backend)]
fn a_server_that_loads_nobody_saves_its_declared_paths() {
    let older = Server::start();
    let newer = older.neighbour().playing(|game| game.private("secret"));
    store_a_secret(&newer);
    newer.shut_down();
    assert_eq!(Wire::to(&older.join(ADA)).all(), json!({"coins": 1, "items": []}));
}

#[apply(on_every_backend)]
fn declared_paths_can_be_awaited_and_are_saved_after_an_outage() {
    let older = Server::start();
    let newer = older.neighbour();
    newer.inject(Fault::fail_before(Requests::Writes));
    let newer = newer.playing(|game| game.private("secret"));
    assert_eq!(newer.players.save_private_paths().failure().kind(), ErrorKind::Unavailable);
    newer.heal();
    newer.pass(SECOND);
    store_a_secret(&newer);
    assert_eq!(Wire::to(&older.join(ADA)).all(), json!({"coins": 1, "items": []}));
}

#[apply(on_every_backend)]
fn all_players_of_a_store_in_one_vault_hide_a_path_at_once() {
    let server = Server::start();
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    server.inject(Fault::hold(Requests::All));
    let second = game(&server.vault).private("declared").build().unwrap();
    drop(second.mark_private("marked"));
    let elsewhere = playervault::Players::builder(&server.vault, "Other").private("coins").build();
    ada.transact(|tx| tx.set("declared", 1).and_then(|()| tx.set("marked", 2))).unwrap();
    assert_eq!((wire.all(), elsewhere.is_ok()), (json!({"coins": 0, "items": []}), true));
}

#[apply(on_every_backend)]
fn a_live_session_on_another_server_hides_a_new_path_within_a_second() {
    let server = Server::start();
    let (ada, neighbour) = (server.join(ADA), server.neighbour());
    let mut wire = Wire::to(&ada);
    for path in ["first", "second"] {
        wire.tick();
        neighbour.players.mark_private(path).done();
        server.pass(SECOND);
        ada.set(path, "SECRET").unwrap();
        assert_eq!(wire.all(), json!({"coins": 0, "items": []}));
    }
    assert!(!wire.has_carried("SECRET"));
}

#[apply(on_every_backend)]
fn a_first_load_reads_the_paths_once() {
    let server = Server::start();
    let reads = server.inject(Fault::delay(Requests::All, Duration::ZERO).on_key("PlayerData"));
    let _ada = server.join(ADA);
    assert_eq!(reads.hits(), 1);
}
