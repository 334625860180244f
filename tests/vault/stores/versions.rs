use playervault::{Order, Time, VersionQuery};

use crate::support::*;

/// Writes 1 to `count` under `k`, a second apart, and returns the time of each.
fn count_up(server: &Server, count: u64) -> Vec<Time> {
    let write = |number| {
        server.clock.advance(SECOND);
        assert_eq!(server.store.set("k", &number).done(), number);
        server.clock.now()
    };
    (1..=count).map(write).collect()
}

#[apply(on_every_backend)]
fn versions_are_read_by_number_and_by_time() {
    let server = Server::start();
    let times = count_up(&server, 100);
    for (number, time) in (1..).zip(times) {
        assert_eq!(server.store.get_version("k", number).done(), Some(number));
        assert_eq!(server.store.get_at("k", time).done(), Some(number));
        let just_before = server.store.get_at("k", time - MILLISECOND).done();
        assert_eq!(just_before, Some(number - 1).filter(|earlier| *earlier > 0));
    }
}

#[apply(on_every_backend)]
fn an_unknown_version_is_not_found() {
    let server = Server::start();
    count_up(&server, 2);
    for (key, version) in [("k", 0), ("k", 3), ("k", u64::MAX), ("other", 1)] {
        let error = server.store.get_version::<u64>(key, version).failure();
        assert_error(error, ErrorKind::NotFound, &format!("version {version}"));
    }
}

#[apply(on_every_backend)]
fn time_ranges_page_in_both_directions() {
    let server = Server::start();
    let times = count_up(&server, 300);
    let server = server.restart();
    let mut rng = fastrand::Rng::with_seed(1);
    let (first, last) = (times[0], times[299]);
    let mut ranges = vec![(None, None), (Some(last), Some(first)), (Some(last + SECOND), None)];
    ranges.extend([(None, Some(first - SECOND)), (Some(times[7]), Some(times[7]))]);
    for _ in 0..30 {
        let mut bound = |among: std::ops::Range<usize>| {
            (rng.u8(..5) > 0).then(|| times[rng.usize(among)] + MILLISECOND * rng.u32(..2))
        };
        ranges.push((bound(0..200), bound(100..300)));
    }
    for (since, until) in ranges {
        let within =
            |time| since.is_none_or(|since| time >= since) && until.is_none_or(|end| time <= end);
        let mut expected: Vec<u64> =
            (1..).zip(&times).filter(|(_, time)| within(**time)).map(|(n, _)| n).collect();
        for order in [Order::OldestFirst, Order::NewestFirst] {
            let query = since.into_iter().fold(VersionQuery::new(order), VersionQuery::since);
            let query = until.into_iter().fold(query, VersionQuery::until);
            let size = rng.choice([1, 7, 50, 300, 1000]).unwrap();
            let listed = all_pages(size, |at| server.store.list_versions("k", query.clone(), at));
            let listed: Vec<_> = listed.iter().map(|info| info.version()).collect();
            assert_eq!(listed, expected, "{query:?} by {size}");
            expected.reverse();
        }
    }
}

#[apply(on_every_backend)]
fn version_times_keep_rising_when_the_wall_clock_jumps_back() {
    let mut server = Server::start();
    for number in 1..=6 {
        server.store.set("k", &number).done();
        server.clock.jump_to(server.clock.now() - HOUR);
        if number == 3 {
            server = server.restart();
        }
    }
    let versions = history(&server.store, "k");
    assert_eq!(versions.len(), 6);
    assert!(versions.is_sorted_by(|a, b| a.updated() < b.updated()));
    for version in versions {
        assert_eq!(server.store.get_at("k", version.updated()).done(), Some(version.version()));
    }
}
