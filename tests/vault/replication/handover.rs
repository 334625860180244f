//! Mirrors that hear several feeds, and sessions that end.

use playervault::MirrorEvent::{Ended, Gap, Loaded, SaveFailed, Saved};
use playervault::{Mirror, Trouble, WhenLocked};

use super::Wire;
use crate::support::*;

#[apply(on_every_backend)]
fn a_late_snapshot_of_an_earlier_session_does_not_take_the_mirror_back() {
    let first = Server::start();
    let (old, second) = (first.join(ADA), first.neighbour());
    let mut old_feed = old.feed();
    let late = old_feed.poll().unwrap();
    first.clock.jump_to(first.clock.now() - HOUR);
    let new = second.players.join_with(ADA, WhenLocked::HandOver);
    first.run(new.loaded()).unwrap();
    new.set(COINS, 2).unwrap();
    let mut wire = Wire::to(&new);
    wire.tick();

    assert_eq!((wire.mirror.apply(&late), wire.mirror.get(COINS)), (Ok(vec![Gap]), Ok(Some(2))));
    old.leave().done();
    old_feed.restart();
    assert_eq!(wire.mirror.apply(&old_feed.poll().unwrap()), Ok(vec![]));
    new.set(COINS, 3).unwrap();
    assert_eq!(wire.all()["coins"], 3);

    let mut in_order = Mirror::new();
    in_order.apply(&late).unwrap();
    wire.feed.restart();
    assert_eq!(in_order.apply(&wire.feed.poll().unwrap()), Ok(vec![Loaded]));
}

#[apply(on_every_backend)]
fn a_session_that_has_not_noticed_its_lost_lock_cannot_win_the_mirror_back() {
    let first = Server::start();
    let (old, second) = (first.join(ADA), first.neighbour());
    second.seize_ada().unlock().done();
    let new = second.join(ADA);
    new.set(COINS, 2).unwrap();
    let mut wire = Wire::to(&new);
    wire.tick();
    assert_eq!(wire.mirror.apply(&old.feed().poll().unwrap()), Ok(vec![Gap]));
    assert_eq!(wire.mirror.get(COINS), Ok(Some(2)));
}

#[apply(on_every_backend)]
fn a_mirror_goes_back_to_an_earlier_feed_by_a_gap_and_a_restart() {
    let first = Server::start();
    let second = first.neighbour();
    let ada = first.join(ADA);
    let errored = second.players.join_with(ADA, WhenLocked::Fail);
    errored.loaded().failure();
    let mut wire = Wire::to(&ada);
    wire.tick();
    for (coins, other) in (1..).zip([ada.clone(), first.join(2), second.join(3), errored]) {
        assert_eq!(wire.mirror.apply(&other.feed().poll().unwrap()), Ok(vec![Loaded]));
        ada.set(COINS, coins).unwrap();
        assert_eq!(wire.tick(), [Gap]);
        wire.feed.restart();
        assert_eq!((wire.tick(), wire.mirror.get(COINS)), (vec![Loaded], Ok(Some(coins))));
    }
}

#[apply(on_every_backend)]
fn the_last_message_has_the_last_data_however_far_behind_the_feed_is() {
    let server = Server::start();
    for changes in [1, 5000] {
        let ada = server.join(ADA);
        let mut wire = Wire::to(&ada);
        wire.tick();
        (1..=changes).for_each(|coins| ada.set(COINS, coins).unwrap());
        ada.leave().done();
        assert_eq!(wire.tick()[1..], [Saved, Ended]);
        assert_eq!((wire.mirror.get(COINS), wire.feed.poll()), (Ok(Some(changes)), None));
    }
}

#[apply(on_every_backend)]
fn a_gap_can_be_mended_after_the_end_and_private_paths_stay_hidden() {
    let server = Server::start().playing(|game| game.private("items"));
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    ada.set(COINS, 1).unwrap();
    let _lost = wire.feed.poll();
    ada.leave().done();
    assert_eq!(wire.tick(), [Gap]);
    wire.feed.restart();
    assert_eq!((wire.tick().pop(), wire.all()), (Some(Ended), json!({"coins": 1})));
    wire.feed.restart();
    assert_eq!(wire.tick(), []);
}

#[apply(on_every_backend)]
fn the_client_hears_of_a_handover_and_of_a_lost_lock() {
    let server = Server::start();
    let old = server.join(ADA);
    old.save().done();
    let mut wire = Wire::to(&old);
    wire.tick();
    let new = server.players.join_with(ADA, WhenLocked::HandOver);
    server.run(new.loaded()).unwrap();
    old.leave().done();
    assert_eq!((wire.tick(), wire.mirror.save_error()), (vec![Ended], None));

    wire.feed = new.feed();
    assert_eq!(wire.tick(), [Loaded]);
    let _thief = server.neighbour().seize_ada();
    new.leave().failure();
    assert_eq!(wire.tick(), [SaveFailed(Trouble::SessionLocked), Ended]);
}

#[apply(on_every_backend)]
fn the_client_hears_of_an_end_that_comes_before_the_load() {
    let server = Server::start();
    let (_holder, waiting) = (server.join(ADA), server.players.join(ADA));
    let mut wire = Wire::to(&waiting);
    waiting.leave().done();
    assert_eq!((wire.tick(), wire.mirror.has_loaded()), (vec![Ended], false));
    assert_eq!(wire.feed.poll(), None);
}
