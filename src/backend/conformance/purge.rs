use std::collections::BTreeSet;
use std::time::Duration;

use pollster::block_on;
use uuid::Uuid;

use super::driver::{Driver, key, pin, set, value, write};
use super::upkeep::history;
use crate::backend::{Content, Lifetime, Mutation, NewVersion, Scan, Verdict, Write};
use crate::record::{
    Address, Annotations, At, Cause, LeaseId, Lock, LockChange, LockId, Pattern, Patterns,
    PinChange, Reserved, Revision,
};

/// `User_12`, its slots, a store of its own, and its temporary entries.
pub(crate) fn user_12() -> Patterns {
    Patterns::from_iter([
        Pattern::exactly(&key("User_12")),
        Pattern::under(&key("User_12/")),
        Pattern::under(&Address::store_prefix("Own_12")),
        Pattern::under(&Reserved::Temporary.address("User_12/")),
    ])
}

/// One side of a trade with `partners`.
pub(crate) fn trade(name: &str, content: Content, partners: &[&str]) -> Write {
    let linked = partners.iter().map(|partner| key(partner)).collect();
    let annotations = Annotations { linked, ..Annotations::caused_by(Cause::Trade) };
    let version = Some(NewVersion { content, annotations }.into());
    Write::entry(key(name), None, Mutation::Record { lock: LockChange::Keep, version })
}

pub(crate) fn lock(name: &str) -> Write {
    let id = Uuid::from_u128(1);
    let lock = Lock { id: LockId(id), holder: "a".into(), lease: LeaseId(id), deadline: None };
    write(name, LockChange::Set(lock.into()), None)
}

fn entry(name: &str, lifetime: Lifetime) -> Write {
    let put = Mutation::PutEntry { value: "x".into(), lifetime };
    Write::entry(Reserved::Temporary.address(name), None, put)
}

fn purge(vault: &Driver) {
    block_on(vault.backend.purge(&user_12())).unwrap();
    assert_eq!(remnants(vault), BTreeSet::new());
    let findings = block_on(vault.backend.verify()).unwrap();
    assert!(findings.is_sound(), "{findings:?}");
}

fn remnants(vault: &Driver) -> BTreeSet<Address> {
    let found = block_on(vault.backend.find_remnants(&user_12())).unwrap();
    found.into_iter().map(|remnant| remnant.address).collect()
}

pub(crate) fn a_purge_takes_all_of_the_selected_keys_and_nothing_else(vault: &Driver) {
    for n in 1..=40 {
        vault.commit([set("User_1", n), set("User_12", n), set("User_123", n)]);
        if n == 20 {
            block_on(vault.backend.compact()).unwrap();
        }
    }
    vault.commit([pin(key("User_12"), PinChange::Pin(3)), lock("User_12/locked")]);
    vault.commit([write("User_12/gone", LockChange::Keep, Some(Content::Tombstone))]);
    vault.commit([Write { address: Address::new("Own_12", "eu", "a"), ..set("", 1) }]);
    let (short, long) = (Lifetime::Timed(Duration::from_secs(1)), Lifetime::Forever);
    vault.commit([entry("User_12/a", short), entry("User_12/b", long), entry("User_123/b", long)]);
    vault.clock.advance(Duration::from_secs(2));
    assert_eq!(remnants(vault).len(), 6);

    purge(vault);
    purge(vault);
    for name in ["User_12", "User_12/locked", "User_12/gone"] {
        let state = vault.state(name);
        assert_eq!(
            (state.revision, state.lock, history(vault, name)),
            (Revision::ABSENT, None, vec![])
        );
    }
    for (name, n) in ["User_1", "User_123"].into_iter().flat_map(|name| [(name, 1), (name, 40)]) {
        assert_eq!(vault.get(name, At::Version(n)), Some(value(n)));
    }
    let entries = block_on(vault.backend.scan_entries(&Scan::of(Reserved::Temporary, 9))).unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|(address, _)| address.key())), ["User_123/b"]);
    let all = Scan::of_prefix("", 9);
    let stores = block_on(vault.backend.scan_stores(&all)).unwrap();
    let totals = stores.iter().map(|it| (it.name.as_str(), it.keys, it.deleted_keys, it.bytes));
    assert_eq!(Vec::from_iter(totals), [("Store", 2, 0, 2 * value(40).as_msgpack().len() as u64)]);
}

pub(crate) fn a_purge_leaves_links_that_name_nobody(vault: &Driver) {
    for n in 1..=2 {
        vault.commit([trade("a", Content::Full(value(n)), &["User_12", "User_123"])]);
    }
    assert_eq!(remnants(vault), [key("User_12")].into());
    let revision = vault.state("a").revision;

    purge(vault);
    let expected = vec![Address::erased(), key("User_123")];
    assert_eq!(vault.state("a").latest.unwrap().info.linked, expected);
    let links = history(vault, "a").into_iter().map(|info| info.linked);
    assert_eq!(Vec::from_iter(links), [expected.clone(), expected]);
    // The partner's session goes on from the revision that it knows.
    vault.commit([Write { revision: Some(revision), ..set("a", 3) }]);
    assert_eq!(vault.get("a", At::Version(2)), Some(value(2)));
    assert_eq!(remnants(vault), BTreeSet::new());
}

pub(crate) fn a_purged_key_starts_afresh_with_a_new_revision(vault: &Driver) {
    let first = vault.prepare(1, [set("User_12", 1)]);
    vault.send(&first).unwrap();
    vault.commit([pin(key("User_12"), PinChange::Pin(1))]);
    let old = vault.state("User_12").revision;
    purge(vault);

    // A resend is recognised, and a save of the old session is refused.
    assert!(matches!(vault.send(&first), Ok(Verdict::Applied(_))));
    let stale = Write { revision: Some(old), ..set("User_12", 2) };
    assert_eq!(vault.try_commit([stale]), Ok(Verdict::Conflict));
    let applied = vault.commit([set("User_12", 3)]);
    assert_eq!(applied.versions[..], [1]);
    assert_ne!(applied.revision, old);
    block_on(vault.backend.compact()).unwrap();
    assert_eq!(vault.get("User_12", At::Version(1)), Some(value(3)));
    assert!(!history(vault, "User_12")[0].is_pinned);
}
