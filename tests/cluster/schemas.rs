//! Creating a vault's tables, and refusing those of a newer format.

use std::sync::Barrier;
use std::thread;

use playervault::{ErrorKind, Vault};

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_needs_only_a_schema_of_its_own() {
    let cluster = Cluster::start_with("");
    cluster.sql("alter database postgres owner to admin");
    cluster.sql("revoke temporary on database postgres from public; drop schema public");
    assert_refused(&cluster.url(), ErrorKind::InvalidInput, "permission denied");

    cluster.sql("create schema playervault authorization game");
    let vault = open_and_use(&cluster.url());
    vault.compact().done();
    assert!(vault.verify().done().is_sound());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn vaults_that_open_a_fresh_schema_at_once_all_get_the_same_one() {
    const VAULTS: usize = 12;
    let cluster = Cluster::start_with("default_transaction_isolation = serializable");
    for schema in ["first", "second", "third"] {
        let url = cluster.url().replace("schema=playervault", &format!("schema={schema}"));
        let start = Barrier::new(VAULTS);
        thread::scope(|scope| {
            for _ in 0..VAULTS {
                scope.spawn(|| {
                    start.wait();
                    open_and_use(&url);
                });
            }
        });
        let vault = Vault::open(&url).unwrap();
        assert_eq!(vault.store("Probes").unwrap().get("count").done(), Some(VAULTS));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_format_is_refused_and_left_alone() {
    let cluster = Cluster::start_with("");
    open_and_use(&cluster.url());
    let newer = cluster.sql("update playervault.vault set format = format + 1 returning format");
    assert_refused(&cluster.url(), ErrorKind::Incompatible, &format!("it has format {newer}"));
    assert_eq!(cluster.sql("select format from playervault.vault"), newer);
    assert_eq!(cluster.visible_versions(), 1);
}
