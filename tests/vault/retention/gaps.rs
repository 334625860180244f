use playervault::{KeyInfo, Order, Paging, Retention, VersionQuery};

use crate::support::*;

/// A seeded half of 200 versions is left of `k`, and 10 more are not compacted yet.
fn with_gaps() -> (Server, Vec<u64>) {
    let mut rng = fastrand::Rng::with_seed(3);
    let server = Server::start();
    let write = |values: std::ops::RangeInclusive<u64>| {
        let writes: Vec<_> = values.map(|value| server.store.set("k", &value)).collect();
        writes.into_iter().map(Finish::done).collect::<Vec<_>>()
    };
    let mut left = write(1..=200);
    left.retain(|version| rng.bool() || *version == 200);
    left.iter().for_each(|version| server.store.pin("k", *version).done());
    server.store.set_retention(Retention::everything().keep_for(MINUTE)).done();
    server.pass(HOUR);
    server.vault.compact().done();
    left.extend(write(201..=210));
    (server, left)
}

fn numbers(server: &Server, query: &VersionQuery, size: usize) -> Vec<u64> {
    let all = all_pages(size, |paging| server.store.list_versions("k", query.clone(), paging));
    all.iter().map(KeyInfo::version).collect()
}

#[apply(on_every_backend)]
fn pages_step_over_gaps_in_both_directions() {
    let (server, left) = with_gaps();
    let all = history(&server.store, "k");
    let (from, to) = (7, left.len() - 4);
    for size in [1, 2, 7, 64, 1000] {
        for order in [Order::OldestFirst, Order::NewestFirst] {
            let whole = VersionQuery::new(order);
            let part = whole.clone().since(all[from].updated()).until(all[to].updated());
            for (query, expected) in [(whole, &left[..]), (part, &left[from..=to])] {
                let mut listed = numbers(&server, &query, size);
                if order == Order::NewestFirst {
                    listed.reverse();
                }
                assert_eq!(listed, expected, "{query:?} in pages of {size}");
            }
        }
    }
}

#[apply(on_every_backend)]
fn a_listing_goes_on_after_its_last_version_has_expired() {
    for (order, rest) in [(Order::OldestFirst, 5), (Order::NewestFirst, 1)] {
        let server = Server::start();
        (1..=5).for_each(|value| drop(server.store.set("k", &value)));
        server.store.pin("k", 1).done();
        let list = |paging| server.store.list_versions("k", VersionQuery::new(order), paging);
        let next = list(Paging::first(2)).done().next.unwrap();
        server.pass(31 * DAY);
        assert_eq!(server.kept(&server.store, "k"), [1, 5]);
        let page = list(next).done();
        assert_eq!(page.items.iter().map(KeyInfo::version).collect::<Vec<_>>(), [rest]);
    }
}
