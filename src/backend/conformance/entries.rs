use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use pollster::block_on;

use super::driver::Driver;
use crate::backend::embedded::{Embedded, Settings};
use crate::backend::{Direction, IfMissing, Lifetime, Mutation, Span, Step, Verdict, Write, copy};
use crate::host::{Clock, Host};
use crate::record::{Address, Reserved, Revision};

const HOUR: Duration = Duration::from_secs(60 * 60);

fn at(name: &str) -> Address {
    Reserved::Temporary.address(name)
}

pub(crate) fn put(name: &str, hours: u32) -> Write {
    let lifetime = Lifetime::Timed(hours * HOUR);
    Write::entry(at(name), None, Mutation::PutEntry { value: "x".into(), lifetime })
}

pub(crate) fn has(vault: &Driver, name: &str) -> bool {
    block_on(vault.backend.read_entry(&at(name))).unwrap().is_some()
}

/// Follows a span to its end.
fn steps<T>(mut span: Span, call: impl Fn(&Span) -> Step<T>) -> Vec<T> {
    let mut all = Vec::new();
    loop {
        let Step { found, stopped_at } = call(&span);
        all.push(found);
        let Some(last) = stopped_at else { return all };
        span.skip_through(&last);
    }
}

pub(crate) fn a_span_is_listed_and_counted_from_either_end(vault: &Driver) {
    vault.commit(["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| put(name, 2)));
    vault.commit([put("c", 1), Write::entry(at("d"), None, Mutation::DeleteEntry)]);
    vault.clock.advance(HOUR);
    for (from, until, direction, expected) in [
        ("b", "h", Direction::Forwards, "befg"),
        ("b", "h", Direction::Backwards, "gfeb"),
        ("c", "e", Direction::Backwards, ""),
        ("b", "b", Direction::Forwards, ""),
        ("h", "b", Direction::Backwards, ""),
    ] {
        for limit in [1, 2, 4, 9] {
            let (from, until) = (at(from).as_str().into(), Some(at(until).as_str().into()));
            let span = Span { from, until, direction, limit };
            let lists =
                steps(span.clone(), |span| block_on(vault.backend.list_entries(span)).unwrap());
            assert!(lists.iter().all(|list| list.len() <= limit));
            assert_eq!(lists.iter().flatten().map(Address::key).collect::<String>(), expected);
            let span = Span { direction: Direction::Forwards, ..span };
            let counts = steps(span, |span| block_on(vault.backend.count_entries(span)).unwrap());
            assert!(counts.len() >= expected.len().div_ceil(limit), "a step looked too far");
            assert_eq!(counts.iter().sum::<u64>(), expected.len() as u64);
        }
    }
}

pub(crate) fn counts_stay_exact_while_entries_come_and_go(vault: &Driver) {
    let (mut rng, mut model) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    let name = |number: u32| Reserved::Rankings.address(&format!("{number:04}"));
    for _ in 0..40 {
        // In one place, so that ranges which were counted before fill up or empty.
        let (start, adds) = (rng.u32(..2000), rng.u8(..3) > 0);
        let changed: BTreeSet<_> = (0..rng.u32(1..500)).map(|_| start + rng.u32(..400)).collect();
        let write = |number: &u32| Write::lasting(name(*number), adds.then(|| "x".into()));
        vault.commit(Vec::from_iter(changed.iter().map(write)));
        model = if adds { &model | &changed } else { &model - &changed };
        for _ in 0..4 {
            let (from, until) = (rng.u32(..1200) * rng.u32(..2), rng.u32(1200..2500));
            let mut span =
                Span::of_prefix(Reserved::Rankings.prefix().as_str(), Direction::Forwards, 300);
            span.start_at(name(from).as_str().into());
            span.end_before(name(until).as_str().into());
            let counts = steps(span, |span| block_on(vault.backend.count_entries(span)).unwrap());
            assert_eq!(counts.iter().sum::<u64>(), model.range(from..until).count() as u64);
        }
    }
}

pub(crate) fn a_timed_entry_ends_and_compaction_drops_it(vault: &Driver) {
    let compact = || block_on(vault.backend.compact()).unwrap().versions_dropped;
    let start = vault.clock.now();
    vault.commit(Vec::from_iter((0..1100).map(|n| put(&format!("short{n}"), 1))));
    let revision = vault.commit([put("ended", 1), put("long", 2)]).revision;
    assert_eq!(compact(), 0);

    vault.clock.advance(HOUR);
    assert_eq!([has(vault, "ended"), has(vault, "long")], [false, true]);
    let stale = Write { revision: Some(revision), ..put("ended", 1) };
    assert_eq!(vault.try_commit([stale]), Ok(Verdict::Conflict));
    assert_eq!([compact(), compact()], [1101, 0]);
    assert!(block_on(vault.backend.verify()).unwrap().is_sound());

    vault.clock.jump_to(start);
    assert_eq!([has(vault, "ended"), has(vault, "long")], [false, true]);
    vault.commit([Write { revision: Some(Revision::ABSENT), ..put("ended", 1) }]);
    assert!(has(vault, "ended"));
}

pub(crate) fn a_copy_keeps_the_end_of_a_timed_entry(vault: &Driver) {
    vault.commit([put("a", 1), put("b", 2), put("c", 3)]);
    vault.clock.advance(HOUR);
    let (folder, host) =
        (tempfile::tempdir().unwrap(), Host::new(Clock::Manual(vault.clock.clone())));
    assert!(copy(&*vault.backend, &folder.path().into(), &host, &|| ()).unwrap().is_sound());

    let opened = Embedded::open(folder.path(), IfMissing::Fail, Settings::default(), host).unwrap();
    let copied = Driver::new(Arc::new(opened), vault.clock.clone());
    for expected in [[false, true, true], [false, false, true], [false, false, false]] {
        assert_eq!(["a", "b", "c"].map(|name| has(&copied, name)), expected);
        vault.clock.advance(HOUR);
    }
}
