//! Several servers on one schema.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use pollster::block_on;

use super::Schema;
use crate::backend::conformance::commits::locking;
use crate::backend::conformance::driver::{Driver, key, pin, set, set_policy, value, write};
use crate::backend::{Commit, RESEND_WINDOW, Scan, Verdict, Write};
use crate::error::ErrorKind;
use crate::record::{At, LockChange, PinChange, Retention, Revision};

const MINUTE: Duration = Duration::from_secs(60);

fn in_doubt(vault: &Driver, commit: &Commit) -> Commit {
    Commit { in_doubt_since: Some(vault.clock.now()), ..commit.clone() }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_outdated_cache_neither_refuses_nor_lets_through() {
    let schema = Schema::new();
    let (first, second) = (schema.server(), schema.server());
    let outdated = first.commit([set("a", 1)]).revision;
    second.commit([set("a", 2)]);
    assert_eq!(
        first.try_commit([Write { revision: Some(outdated), ..set("a", 9) }]),
        Ok(Verdict::Conflict)
    );
    let current = second.commit([set("a", 3)]).revision;
    first.commit([Write { revision: Some(current), ..set("a", 4) }]);
    assert_eq!(second.commit([set("a", 5)]).versions[..], [5]);
    assert!((1..=5).all(|n| first.get("a", At::Version(n)) == Some(value(n))));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn commits_that_cross_each_others_keys_all_apply_and_are_counted() {
    let schema = Schema::new();
    thread::scope(|scope| {
        for names in [["a", "b", "c"], ["c", "b", "a"], ["b", "c", "a"]] {
            let server = schema.server();
            scope.spawn(move || {
                (0..50).for_each(|n| drop(server.commit(names.map(|name| set(name, n)))))
            });
        }
    });
    let server = schema.server();
    assert!(
        ["a", "b", "c"].iter().all(|name| server.state(name).latest.unwrap().info.number == 150)
    );
    let stores = block_on(server.backend.scan_stores(&Scan::of_prefix("", 9))).unwrap();
    assert_eq!((stores[0].keys, stores[0].bytes), (3, 3 * value(49).as_msgpack().len() as u64));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_attempt_that_arrives_after_its_resend_was_refused_does_not_apply() {
    let schema = Schema::new();
    let server = schema.server();

    let late = server.prepare(1, [Write { revision: Some(Revision::ABSENT), ..set("a", 1) }]);
    server.commit([locking("a", 1)]);
    assert_eq!(server.send(&in_doubt(&server, &late)), Ok(Verdict::Conflict));
    server.commit([write("a", LockChange::Clear, None)]);
    assert_eq!(server.send(&late), Ok(Verdict::Conflict));
    assert_eq!(server.get("a", At::Latest), None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_resend_from_before_the_window_is_not_applied_again() {
    let schema = Schema::new();
    let server = schema.server();
    let commit = server.prepare(1, [set("a", 1)]);
    let (resend, first) = (in_doubt(&server, &commit), server.send(&commit));
    for (wait, verdict) in [(RESEND_WINDOW - MINUTE, first), (2 * MINUTE, Ok(Verdict::Forgotten))] {
        schema.clock.advance(wait);
        block_on(server.backend.compact()).unwrap();
        assert_eq!(server.send(&resend), verdict);
    }
    assert_eq!(server.state("a").latest.unwrap().info.number, 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_server_can_run_retention_beside_writes_and_pins() {
    let (schema, is_over) = (Schema::new(), AtomicBool::new(false));
    let player = schema.server();
    player.commit([set_policy(&Retention::default().keep_for(Duration::ZERO))]);
    let mut pinned = Vec::new();
    let dropped: u64 = thread::scope(|scope| {
        let tend = |server: Driver| {
            let mut dropped = 0;
            while !is_over.load(Ordering::Relaxed) {
                match block_on(server.backend.compact()) {
                    Ok(done) => dropped += done.versions_dropped,
                    Err(error) => assert_eq!(error.kind(), ErrorKind::Busy, "{error}"),
                }
            }
            dropped
        };
        let tending =
            [schema.server(), schema.server()].map(|server| scope.spawn(move || tend(server)));
        let play = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for n in 1..=300 {
                player.commit([set("a", n)]);
                if n % 5 == 0 {
                    match player.try_commit([pin(key("a"), PinChange::Pin(n - 1))]) {
                        Ok(_) => pinned.push(n - 1),
                        Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound, "{error}"),
                    }
                }
                assert_eq!(player.get("a", At::Version(n)), Some(value(n)));
            }
        }));
        is_over.store(true, Ordering::Relaxed);
        play.unwrap();
        tending.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert!(dropped > 0 && !pinned.is_empty());
    block_on(player.backend.compact()).unwrap();
    assert!(pinned.iter().all(|n| player.get("a", At::Version(*n)) == Some(value(*n))));
    let findings = block_on(player.backend.verify()).unwrap();
    assert_eq!((findings.is_sound(), findings.versions), (true, pinned.len() as u64 + 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn retention_takes_turns_over_recent_keys_and_daily_over_all() {
    let schema = Schema::new();
    let server = schema.server();
    let versions_after = |minutes: u32| {
        schema.clock.advance(minutes * MINUTE);
        let database = schema.admin.database.clone();
        block_on(schema.admin.io.run(async move { database.tend_if_due().await })).unwrap();
        block_on(server.backend.verify()).unwrap().versions
    };
    let keep_for = |minutes: u32| {
        server.commit([set_policy(&Retention::everything().keep_for(minutes * MINUTE))])
    };
    let write_two = || [1, 2].map(|n| server.commit([set("a", n)]));

    keep_for(10);
    write_two();
    // The second look is within the first one's turn.
    assert_eq!([versions_after(1), versions_after(10), versions_after(6)], [2, 2, 1]);

    keep_for(120);
    write_two();
    assert_eq!([versions_after(60), versions_after(120), versions_after(24 * 60)], [3, 3, 1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_key_too_long_for_an_index_fails_alone() {
    let schema = Schema::new();
    let server = schema.server();
    let commits = [(1, "k".repeat(3000)), (2, "k".repeat(1900))]
        .map(|(lane, name)| server.prepare(lane, [set(&name, 1)]));
    let verdicts = block_on(futures_util::future::join_all(
        commits.iter().map(|commit| server.backend.commit(commit)),
    ));
    assert_eq!(verdicts[0].as_ref().unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(matches!(verdicts[1], Ok(Verdict::Applied(_))));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_refusal_is_the_same_however_often_it_is_resent() {
    let schema = Schema::new();
    let server = schema.server();
    let resend = in_doubt(&server, &server.prepare(1, [pin(key("a"), PinChange::Pin(9))]));
    assert!(
        (0..2)
            .all(|_| server.send(&resend).is_err_and(|error| error.kind() == ErrorKind::NotFound))
    );
}
