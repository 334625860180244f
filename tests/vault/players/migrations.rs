use playervault::{Cause, PlayersBuilder, Transaction, WhenLocked};

use crate::support::*;

fn rename_gold(tx: &mut Transaction<'_>) -> Result<(), Error> {
    let gold: u64 = tx.get("gold")?.unwrap_or(0);
    tx.remove("gold")?;
    tx.set(COINS, gold)
}

fn new_game(game: PlayersBuilder) -> PlayersBuilder {
    game.migration(2, |tx| tx.update(COINS, |coins| coins * 10)).migration(1, rename_gold)
}

fn with_old_record() -> Server {
    let server = Server::start();
    server.players.store().set(ADA_KEY, &json!({"gold": 5})).done();
    server
}

#[apply(on_every_backend)]
fn steps_run_in_order_before_the_defaults_and_only_once() {
    let server = with_old_record().playing(new_game);
    for _ in 0..2 {
        let ada = server.join(ADA);
        assert_eq!(ada.get("").unwrap(), Some(json!({"coins": 50, "items": []})));
        ada.leave().done();
    }
    let versions = history(server.players.store(), ADA_KEY);
    let told: Vec<_> = versions
        .iter()
        .map(|info| (info.schema(), info.causes().contains(Cause::Migration)))
        .collect();
    assert_eq!(told, [(0, false), (2, true)]);
}

#[apply(on_every_backend)]
fn a_new_player_starts_at_the_newest_schema() {
    let server = Server::start().playing(new_game);
    let ada = server.join(ADA);
    ada.set(COINS, 3).unwrap();
    ada.leave().done();
    assert_eq!(coins(&server.join(ADA)), 3);
}

#[apply(on_every_backend)]
fn a_step_that_fails_or_panics_leaves_the_record_as_it_was_and_unlocked() {
    type Step = fn(&mut Transaction<'_>) -> Result<(), Error>;
    let steps: [Step; 2] = [|_| Err(Error::rejected("no")), |_| panic!("a bug")];
    for step in steps {
        let server =
            with_old_record().playing(|game| game.migration(1, rename_gold).migration(2, step));
        let (ada, store) = (server.players.join(ADA), server.players.store());
        assert_error(ada.loaded().failure(), ErrorKind::Rejected, "migration 2");
        assert_eq!((holder(store, ADA_KEY), history(store, ADA_KEY).len()), (None, 1));
    }
}

// Scenario 14.
#[apply(on_every_backend)]
fn an_old_server_refuses_newer_data_writes_nothing_and_sends_nobody_away() {
    let old = with_old_record().playing(|game| game.migration(1, rename_gold));
    let new = old.neighbour().playing(new_game);
    let ada = new.join(ADA);
    ada.save().done();
    let refused = old.players.join_with(ADA, WhenLocked::HandOver);
    assert_error(refused.loaded().failure(), ErrorKind::Incompatible, "schema number 2");
    new.pass(SECOND);
    assert!(!ada.has_ended());
    ada.leave().done();

    assert_eq!(refused.retry_load().failure().kind(), ErrorKind::Incompatible);
    refused.set(COINS, 1).unwrap();
    refused.leave().done();
    assert_eq!((coins(&new.join(ADA)), history(new.players.store(), ADA_KEY).len()), (50, 2));
}

#[apply(on_every_backend)]
fn a_restored_old_version_is_migrated_again_from_its_own_number() {
    let server = with_old_record().playing(new_game);
    server.join(ADA).leave().done();
    server.players.store().restore(ADA_KEY, At::Version(1)).done();
    assert_eq!(coins(&server.join(ADA)), 50);
}

#[apply(on_every_backend)]
fn a_peek_is_migrated_and_neither_locks_nor_writes() {
    let server = with_old_record().playing(new_game);
    let writes = server.count(Requests::Writes);
    assert_eq!(server.players.peek(ADA).done(), Some(Save { coins: 50, items: vec![] }));
    assert_eq!((server.players.peek::<Save>(2).done(), writes.hits()), (None, 0));
}

#[apply(on_every_backend)]
fn unsaved_data_is_imported_with_its_schema() {
    let server = with_old_record().playing(new_game);
    let (neighbour, ada) = (server.neighbour().playing(new_game), server.join(ADA));
    // The load has saved the migration by itself.
    assert_eq!(info(server.players.store(), ADA_KEY).schema(), 2);
    ada.set("name", "Ada").unwrap();
    let force = playervault::LockOptions::default().force();
    neighbour.players.store().lock_with::<Value>(ADA_KEY, force).done().0.unlock().done();
    ada.leave().failure();
    let unsaved = server.events().into_iter().find_map(|event| match event {
        playervault::EventKind::Ended { unsaved, .. } => unsaved,
        _ => None,
    });
    let line = serde_json::to_string(&unsaved.unwrap()).unwrap();
    let mut import =
        playervault::admin::Import::from_text("line", line.as_bytes(), Default::default(), || ())
            .unwrap();
    import.run(server.players.store(), playervault::admin::Existing::Overwrite, || ()).unwrap();
    assert_eq!(coins(&neighbour.join(ADA)), 50);
}

#[test]
fn steps_must_count_from_one_without_a_gap() {
    let server = Server::start();
    for numbers in [&[0][..], &[2], &[1, 1], &[1, 3]] {
        let built = numbers
            .iter()
            .fold(game(&server.vault), |game, n| game.migration(*n, rename_gold))
            .build();
        assert_error(built.unwrap_err(), ErrorKind::InvalidInput, "migration");
    }
}
