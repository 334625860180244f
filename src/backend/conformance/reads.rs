use std::time::Duration;

use pollster::block_on;

use super::driver::{Driver, key, set, value, write};
use crate::backend::{Content, HistoryRange, Lifetime, Mutation, Order, Scan, Write};
use crate::host::Time;
use crate::record::{At, LockChange, Reserved};

const SECOND: Duration = Duration::from_secs(1);

/// Writes `value(n)` as version `n`, a second apart, and returns the times.
fn fill(vault: &Driver, versions: u64) -> Vec<Time> {
    let next = |n| {
        vault.clock.advance(SECOND);
        vault.commit([set("a", n)]).time
    };
    (1..=versions).map(next).collect()
}

pub(crate) fn every_version_is_found_by_number_and_time(vault: &Driver) {
    let times = fill(vault, 150);
    for (n, time) in (1..).zip(&times) {
        for at in [At::Version(n), At::Time(*time), At::Time(*time + SECOND / 2)] {
            assert_eq!(vault.get("a", at), Some(value(n)), "{at:?}");
        }
    }
    for at in [At::Version(0), At::Version(151), At::Time(times[0] - SECOND)] {
        assert_eq!(vault.get("a", at), None, "{at:?}");
    }
}

pub(crate) fn history_honours_range_order_and_limit(vault: &Driver) {
    let times = fill(vault, 40);
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (from, until, limit) = (rng.u64(1..=40), rng.u64(1..=40), rng.usize(1..50));
        let order = [Order::OldestFirst, Order::NewestFirst][rng.usize(..2)];
        let mut expected: Vec<_> = (from..=until).collect();
        if order == Order::NewestFirst {
            expected.reverse();
        }
        let after = expected.drain(..rng.usize(..=expected.len())).next_back();
        expected.truncate(limit);
        let range = HistoryRange {
            times: times[from as usize - 1]..=times[until as usize - 1],
            order,
            after,
            limit,
        };
        let listed = block_on(vault.backend.history(&key("a"), &range)).unwrap();
        assert_eq!(
            listed.iter().map(|info| info.number).collect::<Vec<_>>(),
            expected,
            "{range:?}"
        );
    }
}

pub(crate) fn scans_are_ordered_and_counted(vault: &Driver) {
    vault.commit(["b2", "a", "b1", "c", "b3"].map(|name| set(name, 1)));
    vault.commit([write("b3", LockChange::Keep, Some(Content::Tombstone)), set("a", 2)]);
    let names = |after: Option<&str>, limit| {
        let scan = Scan {
            prefix: key("b").as_str().into(),
            after: after.map(|after| key(after).as_str().into()),
            limit,
        };
        let found = block_on(vault.backend.scan_records(&scan)).unwrap();
        found.iter().map(|(address, _)| address.key()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        [names(None, 9), names(None, 2), names(Some("b1"), 9), names(Some("a"), 1)],
        ["b1 b2 b3", "b1 b2", "b2 b3", "b1"]
    );

    let stores = block_on(vault.backend.scan_stores(&Scan::of_prefix("", 9))).unwrap();
    let totals: Vec<_> = stores
        .iter()
        .map(|store| (&*store.name, store.keys, store.deleted_keys, store.bytes))
        .collect();
    assert_eq!(totals, [("Store", 4, 1, 4 * value(1).as_msgpack().len() as u64)]);
}

pub(crate) fn a_lease_entry_lapses(vault: &Driver) {
    let put = |name, lifetime| {
        Write::entry(
            Reserved::Leases.address(name),
            None,
            Mutation::PutEntry { value: "x".into(), lifetime },
        )
    };
    vault.commit([put("lasting", Lifetime::Forever), put("lease", Lifetime::Lease(2 * SECOND))]);
    let scan = Scan::of(Reserved::Leases, 9);
    for (live, lease_is_there) in [(2, true), (1, false)] {
        vault.clock.advance(SECOND);
        assert_eq!(block_on(vault.backend.scan_entries(&scan)).unwrap().len(), live);
        assert_eq!(
            block_on(vault.backend.read_entry(&Reserved::Leases.address("lease")))
                .unwrap()
                .is_some(),
            lease_is_there
        );
    }
}
