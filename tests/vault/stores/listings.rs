use playervault::{KeyQuery, Paging, Store, VersionQuery};

use crate::support::*;

fn keys(store: &Store, query: KeyQuery, size: usize) -> Vec<String> {
    let listed = all_pages(size, |paging| store.list_keys(query.clone(), paging));
    listed.into_iter().map(|listed| format!("{}:{}", listed.scope, listed.key)).collect()
}

#[apply(on_every_backend)]
fn keys_are_listed_in_order_by_prefix_and_scope() {
    let server = Server::start();
    let eu = server.store.in_scope("eu").unwrap();
    for key in ["b", "aé", "a", "ab"] {
        server.store.set(key, &1).done();
    }
    eu.set("ax", &1).done();
    eu.set("c", &1).done();
    server.vault.store("Things2").unwrap().set("a", &1).done();

    for size in [1, 3, 100] {
        let a = KeyQuery::prefix("a");
        assert_eq!(keys(&server.store, a.clone(), size), ["global:a", "global:ab", "global:aé"]);
        assert_eq!(keys(&eu, KeyQuery::default(), size), ["eu:ax", "eu:c"]);
        let everywhere = keys(&eu, a.in_all_scopes(), size);
        assert_eq!(everywhere, ["global:a", "global:ab", "global:aé", "eu:ax"]);
        assert!(keys(&eu, KeyQuery::prefix("z"), size).is_empty());
    }
}

#[apply(on_every_backend)]
fn a_long_run_of_removed_keys_leaves_pages_full() {
    let server = Server::start();
    let is_kept = |number: &u32| number % 290 < 3;
    let write = |number| {
        let key = format!("{number:03}");
        let set = server.store.set(&key, &1);
        (set, (!is_kept(&number)).then(|| server.store.remove(&key)))
    };
    for (set, removal) in (0..600).map(write).collect::<Vec<_>>() {
        set.done();
        removal.map(Finish::done);
    }
    let kept: Vec<_> = (0..600).filter(is_kept).map(|n| format!("global:{n:03}")).collect();
    assert_eq!(keys(&server.store, KeyQuery::default(), 2), kept);
    assert_eq!(keys(&server.store, KeyQuery::default().with_deleted(), 250).len(), 600);
}

#[apply(on_every_backend)]
fn stores_are_listed_with_their_totals() {
    let server = Server::start();
    for name in ["Guilds", "Bank", "Gifts"] {
        let store = server.vault.store(name).unwrap();
        store.set("kept", &1).done();
        store.set("gone", &1).done();
        store.remove("gone").done();
    }
    let stores = all_pages(1, |paging| server.vault.list_stores("G", paging));
    let totals: Vec<_> = stores.iter().map(|s| (&*s.name, s.keys, s.deleted_keys)).collect();
    assert_eq!(totals, [("Gifts", 1, 1), ("Guilds", 1, 1)]);
}

#[apply(on_every_backend)]
fn locks_leases_and_receipts_appear_in_no_listing() {
    let server = Server::start();
    let _lock = server.lock("k", no_wait());
    assert!(server.players.process_receipt(coin_pack("r")).failure().recorded);
    assert_eq!(all_pages(10, |paging| server.vault.list_stores("", paging)), []);
    assert!(keys(&server.store, KeyQuery::default().with_deleted(), 10).is_empty());
}

#[apply(on_every_backend)]
fn a_cursor_outlives_the_vault() {
    let server = Server::start();
    for key in ["a", "b"] {
        server.store.set(key, &1).done();
    }
    let next = server.store.list_keys(KeyQuery::default(), Paging::first(1)).done().next.unwrap();
    let resumed = Paging::resume(next.cursor().unwrap(), 10);
    let page = server.restart().store.list_keys(KeyQuery::default(), resumed).done();
    assert_eq!(page.items.iter().map(|listed| &listed.key).collect::<Vec<_>>(), ["b"]);
}

#[apply(on_every_backend)]
fn bad_page_sizes_and_cursors_are_refused() {
    let server = Server::start();
    let bad = [(Paging::first(0), "not 0"), (Paging::first(10_001), "not 10001")];
    for (paging, cause) in bad.into_iter().chain([(Paging::resume("?!", 10), "cursor")]) {
        let errors = [
            server.vault.list_stores("", paging.clone()).failure(),
            server.store.list_keys(KeyQuery::default(), paging.clone()).failure(),
            server.store.list_versions("k", VersionQuery::default(), paging.clone()).failure(),
            server.players.purchases(ADA, paging).failure(),
        ];
        errors.into_iter().for_each(|error| assert_error(error, ErrorKind::InvalidInput, cause));
    }
}

#[apply(on_every_backend)]
fn a_cursor_from_another_listing_is_refused() {
    let server = Server::start();
    let other = server.vault.store("Others").unwrap();
    for (store, key) in [(&other, "a"), (&other, "b"), (&server.store, "a")] {
        store.set(key, &1).done();
    }
    let foreign = other.list_keys(KeyQuery::default(), Paging::first(1)).done().next.unwrap();
    let errors = [
        server.vault.list_stores("T", foreign.clone()).failure(),
        server.store.list_keys(KeyQuery::default(), foreign.clone()).failure(),
        server.store.list_versions("a", VersionQuery::default(), foreign.clone()).failure(),
        server.players.purchases(ADA, foreign).failure(),
    ];
    errors.into_iter().for_each(|error| assert_error(error, ErrorKind::InvalidInput, "cursor"));
}
