use playervault::{Mirror, MirrorEvent, Trouble, WhenLocked};

use super::Wire;
use crate::support::*;

fn paths(events: Vec<MirrorEvent>) -> Vec<String> {
    let path = |event| match event {
        MirrorEvent::Changed(change) => change.path.to_string(),
        other => format!("{other:?}"),
    };
    events.into_iter().map(path).collect()
}

#[apply(on_every_backend)]
fn a_snapshot_comes_first_and_then_each_ticks_changes_merged() {
    let server = Server::start();
    let (held, ada) = server.stall(|| server.players.join(ADA));
    let mut wire = Wire::to(&ada);
    assert_eq!((wire.tick(), wire.mirror.has_loaded()), (vec![], false));
    assert_eq!(wire.mirror.get(COINS).unwrap_err().kind(), ErrorKind::NotLoaded);
    held.lift();
    ada.loaded().done();
    assert_eq!(wire.tick(), [MirrorEvent::Loaded]);
    assert_eq!(wire.feed.poll(), None);

    ada.push(ITEMS, "sword".into()).unwrap();
    (1..=100).for_each(|coins| ada.set(COINS, coins).unwrap());
    let _ = ada.transact(|tx| tx.set(COINS, 0).and(Err::<(), _>(Error::rejected("no"))));
    let before = wire.bytes.len();
    assert_eq!(paths(wire.tick()), ["items/0", "coins"]);
    assert!(wire.bytes.len() - before < 60);
    assert_eq!(wire.all(), json!({"coins": 100, "items": ["sword"]}));
}

#[apply(on_every_backend)]
fn the_client_hears_of_saves_and_of_their_failures() {
    let server = Server::start();
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    server.inject(Fault::fail_before(Requests::Writes).times(ATTEMPTS));
    ada.save().failure();
    assert_eq!(wire.tick(), [MirrorEvent::SaveFailed(Trouble::StoreError)]);
    assert_eq!(wire.mirror.save_error(), Some(Trouble::StoreError));
    ada.save().done();
    assert_eq!((wire.tick(), wire.mirror.save_error()), (vec![MirrorEvent::Saved], None));

    let _thief = server.neighbour().seize_ada();
    ada.set(COINS, 1).unwrap();
    ada.save().failure();
    wire.tick();
    assert_eq!(wire.mirror.save_error(), Some(Trouble::SessionLocked));
}

#[apply(on_every_backend)]
fn the_client_hears_why_a_load_failed_and_gets_the_real_data_after_a_retry() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let first = neighbour.join(ADA);
    first.set(COINS, 5).unwrap();
    let second = server.players.join_with(ADA, WhenLocked::Fail);
    second.loaded().failure();
    let mut wire = Wire::to(&second);
    assert_eq!(
        (wire.tick(), wire.mirror.load_error()),
        (vec![MirrorEvent::Loaded], Some(Trouble::SessionLocked))
    );

    first.leave().done();
    second.retry_load().done();
    assert_eq!((wire.tick(), wire.mirror.load_error()), (vec![MirrorEvent::Loaded], None));
    assert_eq!(wire.mirror.get(COINS), Ok(Some(5)));
}

#[test]
fn a_gap_leaves_the_mirror_as_it_was_until_a_snapshot() {
    let server = Server::start();
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    ada.push(ITEMS, "lost".into()).unwrap();
    let late = wire.feed.poll().unwrap();
    ada.set(COINS, 1).unwrap();
    assert_eq!((wire.tick(), wire.mirror.get(COINS)), (vec![MirrorEvent::Gap], Ok(Some(0))));

    wire.feed.restart();
    assert_eq!(paths(wire.tick()), ["coins", "items/0"]);
    assert_eq!(wire.mirror.apply(&late), Ok(vec![]));
    assert_eq!(wire.all(), json!({"coins": 1, "items": ["lost"]}));
}

#[test]
fn a_slow_client_gets_a_snapshot_in_place_of_a_backlog() {
    let server = Server::start();
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    for n in 0..20_000 {
        ada.push(ITEMS, n.to_string()).unwrap();
        ada.remove("items/0").unwrap();
    }
    ada.set(COINS, 7).unwrap();
    assert_eq!(wire.all(), json!({"coins": 7, "items": []}));
    assert!(wire.bytes.len() < 200);
}

#[test]
fn no_garbled_message_panics_or_is_half_applied() {
    let (server, mut rng) = (Server::start(), fastrand::Rng::with_seed(1));
    let ada = server.join(ADA);
    let mut feed = ada.feed();
    let snapshot = feed.poll().unwrap();
    ada.transact(|tx| tx.set(COINS, 3).and_then(|()| tx.push(ITEMS, "a".into()))).unwrap();
    let patch = feed.poll().unwrap();
    for _ in 0..5000 {
        let (mut mirror, mut garbled) = (Mirror::new(), patch.clone());
        mirror.apply(&snapshot).unwrap();
        garbled[rng.usize(..patch.len())] = rng.u8(..);
        if mirror.apply(&garbled).is_err() {
            assert_eq!(mirror.get(""), Ok(Some(Save::default())));
        }
    }
}

#[test]
fn a_late_snapshot_of_a_replaced_feed_changes_nothing() {
    let server = Server::start();
    let ada = server.join(ADA);
    let mut wire = Wire::to(&ada);
    wire.tick();
    wire.feed.restart();
    let late = wire.feed.poll().unwrap();
    ada.set(COINS, 1).unwrap();
    wire.feed = ada.feed();
    wire.tick();
    assert_eq!(wire.mirror.apply(&late), Ok(vec![MirrorEvent::Gap]));
    assert_eq!(wire.mirror.get(COINS), Ok(Some(1)));
}
