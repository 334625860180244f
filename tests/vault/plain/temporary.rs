use std::time::Duration;

use super::{invites, number};
use crate::support::*;

fn add_one(old: Option<i64>) -> Option<i64> {
    Some(old.unwrap_or(0) + 1)
}

#[apply(on_every_backend)]
fn a_value_ends_with_its_time_to_live_for_every_server() {
    let server = Server::start();
    let (store, neighbour) = (invites(&server), server.neighbour());
    for (key, time_to_live) in [("a1", MINUTE), ("a2", Duration::MAX), ("a3", HOUR), ("b", HOUR)] {
        store.set(key, &1, time_to_live).done();
    }
    store.remove("a3").done();
    store.remove("never").done();
    server.clock.advance(MINUTE - MILLISECOND);
    assert_eq!(all_pages(1, |paging| store.list_keys("a", paging)), ["a1", "a2"]);

    server.clock.advance(MILLISECOND);
    assert_eq!(
        ["a1", "a2", "a3"].map(|key| number(&invites(&neighbour), key)),
        [None, Some(1), None]
    );
    assert_eq!(all_pages(1, |paging| store.list_keys("a", paging)), ["a2"]);
}

#[apply(on_every_backend)]
fn an_update_starts_the_time_afresh_unless_it_cancels() {
    let server = Server::start();
    let store = invites(&server);
    for expected in [1, 2, 3] {
        assert_eq!(store.update("k", MINUTE, add_one).done(), Some(expected));
        server.clock.advance(40 * SECOND);
    }
    assert_eq!(store.update("k", HOUR, |_: Option<i64>| None).done(), None);
    server.clock.advance(20 * SECOND);
    assert_eq!(store.update("k", MINUTE, add_one).done(), Some(1));
}

#[apply(on_every_backend)]
fn an_update_of_a_value_that_expires_meanwhile_runs_again() {
    let server = Server::start();
    let store = invites(&server);
    store.set("k", &10, MINUTE).done();
    let (_held, update) = server.stall(|| store.update("k", MINUTE, add_one));
    server.clock.advance(MINUTE);
    server.heal();
    assert_eq!(update.done(), Some(1));
}

#[apply(on_every_backend)]
fn two_servers_that_race_lose_no_update() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let stores = [invites(&server), invites(&neighbour)];
    for update in Vec::from_iter((0..60).map(|n| stores[n % 2].update("k", HOUR, add_one))) {
        update.done();
    }
    assert_eq!(number(&stores[0], "k"), Some(60));
}

#[apply(on_every_backend)]
fn a_set_whose_reply_is_lost_does_not_overwrite_a_later_write() {
    let server = Server::start();
    let store = invites(&server);
    server.inject(Fault::fail_after(Requests::Writes).times(1));
    let (_held, set) = server.stall(|| store.set("k", &1, HOUR));
    invites(&server.neighbour()).set("k", &2, HOUR).done();
    server.heal();
    set.done();
    assert_eq!(number(&store, "k"), Some(2));
}

#[apply(on_every_backend)]
fn a_value_keeps_its_end_through_restarts_and_compaction() {
    let server = Server::start();
    invites(&server).set("k", &1, HOUR).done();
    let server = server.restart();
    server.clock.advance(59 * MINUTE);
    server.vault.compact().done();
    let server = server.restart();
    assert_eq!(number(&invites(&server), "k"), Some(1));

    server.clock.advance(MINUTE);
    assert_eq!(server.vault.compact().done().versions_dropped, 1);
    let server = server.restart();
    assert_eq!(number(&invites(&server), "k"), None);
    assert!(server.vault.verify().done().is_sound());
}

#[test]
fn compaction_frees_the_space_of_expired_values() {
    let (server, mut rng) = (Server::start(), fastrand::Rng::with_seed(1));
    let noise = String::from_iter((0..1 << 20).map(|_| rng.alphanumeric()));
    invites(&server).set("k", &noise, HOUR).done();
    let before = server.vault.compact().done().bytes_after;
    server.clock.advance(HOUR);
    assert!(before - server.vault.compact().done().bytes_after > 900_000);
}
