use playervault::{Cause, Draft, EventKind, Retry, UserId};

use crate::support::*;

#[apply(on_every_backend)]
fn a_change_is_autosaved_within_the_interval() {
    let server = Server::start();
    server.store_coins(0);
    let ada = server.join(ADA);
    server.pass(SECOND);
    for coins in 1..=3 {
        ada.set(COINS, coins).unwrap();
        server.pass(SECOND + 50 * MILLISECOND);
        assert_eq!(server.saved_coins(), Some(coins));
    }
    assert_eq!(info(server.players.store(), ADA_KEY).causes(), Cause::Autosave.into());
}

#[apply(on_every_backend)]
fn autosaves_are_spread_over_the_interval() {
    let server = Server::start();
    let sessions: Vec<_> = (0..100).map(|id| server.players.join(id)).collect();
    sessions.iter().for_each(|session| session.loaded().done());
    let saves = server.count(Requests::Writes);
    for _ in 0..20 {
        let before = saves.hits();
        server.pass(50 * MILLISECOND);
        assert!(saves.hits() - before < 40, "{} saves in one tick", saves.hits() - before);
    }
    await_hits(&saves, 100);
}

#[apply(on_every_backend)]
fn stalled_storage_blocks_no_tick_and_unchanged_players_make_no_versions() {
    let server = Server::start();
    let (ada, idle) = (server.join(ADA), server.join(2));
    idle.save().done();
    let (held, mut save) = server.stall(|| ada.save());
    for tick in 1..=40 {
        assert_eq!(ada.update(COINS, |coins| coins + 1), Ok(tick));
        idle.set(COINS, 0).unwrap();
        assert!(server.players.events().len() > 0 && save.try_take().is_none());
        server.pass(50 * MILLISECOND);
    }
    assert_eq!(server.players.store().queue_len(ADA_KEY), 2, "one autosave waits, not forty");
    held.lift();
    assert_eq!(server.saved_coins(), Some(40));

    idle.save().done();
    idle.leave().done();
    server.join(2).leave().done();
    assert_eq!(history(server.players.store(), "User_2").len(), 1);
}

#[apply(on_every_backend)]
fn a_failing_save_is_reported_at_its_first_attempt_and_so_is_the_recovery() {
    let server = Server::with(settings().retry(Retry::default()));
    let ada = server.join(ADA);
    server.events();
    server.inject(Fault::fail_before(Requests::Writes));
    let mut save = ada.save();
    server.assert_waiting(&mut save);
    assert_error(ada.save_error().unwrap(), ErrorKind::Unavailable, ADA_KEY);
    assert!(matches!(server.events()[..], [EventKind::SaveFailed(_)]));

    server.heal();
    server.run(save).unwrap();
    assert_eq!(ada.save_error(), None);
    assert!(matches!(server.events()[..], [EventKind::Saved(1)]));
}

#[apply(on_every_backend)]
fn the_changes_of_a_failed_save_go_with_the_next_autosave() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.save().done();
    ada.set(COINS, 5).unwrap();
    server.inject(Fault::fail_before(Requests::Writes).times(ATTEMPTS));
    assert_eq!(ada.save().failure().kind(), ErrorKind::Unavailable);
    assert_eq!(server.saved_coins(), Some(0));
    server.pass(2 * SECOND);
    assert_eq!(server.saved_coins(), Some(5));
}

// Guards against a player's saves wiping metadata that the session never loaded.
#[apply(on_every_backend)]
fn saves_keep_the_records_metadata_and_user_ids() {
    let server = Server::start();
    let metadata = document(json!({"banned": false}));
    let draft = Draft::new(document(json!({}))).metadata(metadata.clone()).user_ids([9]);
    server.players.store().write(ADA_KEY, draft).done();
    for coins in [1, 2] {
        let ada = server.join(ADA);
        ada.set(COINS, coins).unwrap();
        ada.leave().done();
    }
    let saved = info(server.players.store(), ADA_KEY);
    assert_eq!((saved.version(), saved.metadata()), (3, Some(metadata)));
    assert_eq!(saved.user_ids(), [UserId::from(9), UserId::from(ADA)]);
}
