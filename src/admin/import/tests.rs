//! What only a running game can cause. The tool's tests cover the formats.

use std::time::Duration;

use serde_json::json;

use super::{Existing, Import};
use crate::testing::{Fault, FaultyBackend, Requests};
use crate::{ErrorKind, Field, Limits, Players, Receipt, Retry, Vault};

const COINS: Field<u64> = Field::new("coins");

fn read(text: &str) -> Import {
    Import::from_text("input", text.as_bytes(), Limits::default(), || ()).unwrap()
}

fn numbered(keys: impl IntoIterator<Item = u32>) -> Import {
    let lines: Vec<_> =
        keys.into_iter().map(|n| json!({"key": format!("k{n}"), "value": n}).to_string()).collect();
    read(&lines.join("\n"))
}

fn players(vault: &Vault) -> Players {
    Players::builder(vault, "Players")
        .defaults(json!({"coins": 0}))
        .product("coins", |tx, _| tx.update(COINS, |coins| coins + 100))
        .build()
        .unwrap()
}

#[test]
fn a_locked_key_stops_the_import_before_any_write_unless_it_is_skipped() {
    let directory = tempfile::tempdir().unwrap();
    let vault = Vault::open(&directory).unwrap();
    let (store, players) = (vault.store("Players").unwrap(), players(&vault));
    store.set("User_1", &json!({"coins": 1})).wait().unwrap();
    let ada = players.join(1);
    ada.loaded().wait().unwrap();

    let mut import = read("{\"key\":\"a\",\"value\":1}\n{\"key\":\"User_1\",\"value\":{}}");
    let error = import.run(&store, Existing::Overwrite, || ()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::SessionLocked);
    assert!(error.to_string().starts_with("input: line 2: "), "{error}");
    assert_eq!(store.info("a").wait().unwrap(), None);

    let tally = import.run(&store, Existing::Skip, || ()).unwrap();
    assert_eq!((tally.created, tally.skipped), (1, 1));
}

#[test]
fn a_repeat_is_found_in_whichever_pass_it_falls() {
    let directory = tempfile::tempdir().unwrap();
    let store = Vault::open(&directory).unwrap().store("S").unwrap();
    for repeated in 1..=50 {
        let mut import = numbered((1..=50).chain([repeated]));
        let error = import.preview(&store, Existing::Skip, || ()).unwrap_err();
        let expected = format!("line 51: the key \"k{repeated}\" is repeated from line {repeated}");
        assert!(error.to_string().ends_with(&expected), "{error}");
    }
}

#[test]
fn a_failed_write_says_how_far_the_import_got_and_a_second_run_finishes_it() {
    let directory = tempfile::tempdir().unwrap();
    let backend = FaultyBackend::open(&directory).unwrap();
    let once = Retry { attempts: 1, ..Retry::default() };
    let vault = Vault::builder().retry(once).open_on(&backend).unwrap();
    let store = vault.store("S").unwrap();
    backend.inject(Fault::fail_before(Requests::Writes).on_key("k3"));

    let mut import = numbered(1..=10);
    let error = import.run(&store, Existing::Skip, || ()).unwrap_err();
    assert!(
        error.to_string().starts_with("stopped after writing 9 keys: input: line 3"),
        "{error}"
    );

    backend.heal();
    let tally = import.run(&store, Existing::Skip, || ()).unwrap();
    assert_eq!((tally.created, tally.skipped), (1, 9));
    vault.shutdown(Duration::from_secs(5)).wait().unwrap();
}

#[test]
fn only_the_records_own_receipts_are_marked_as_delivered() {
    let directory = tempfile::tempdir().unwrap();
    let vault = Vault::open(&directory).unwrap();
    let players = players(&vault);
    for (id, user) in [("pending", 1), ("included", 1), ("another's", 2)] {
        let absent = players.process_receipt(Receipt::new(id, user, "coins")).wait().unwrap_err();
        assert!(absent.recorded);
    }

    let line = json!({
        "key": "User_1",
        "value": {"coins": 100},
        "delivered": ["included", "another's", "unknown"],
    });
    let store = vault.store("Players").unwrap();
    let tally = read(&line.to_string()).run(&store, Existing::Skip, || ()).unwrap();
    assert_eq!(tally.unmatched_receipts, 2);

    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    assert_eq!(ada.get(COINS).unwrap(), Some(200));
}

#[test]
fn a_late_rescue_does_not_take_away_a_purchase_granted_since() {
    let directory = tempfile::tempdir().unwrap();
    let vault = Vault::open(&directory).unwrap();
    let players = players(&vault);
    let ada = players.join(1);
    for id in ["before the outage", "after the restart"] {
        players.process_receipt(Receipt::new(id, 1, "coins")).wait().unwrap();
    }
    ada.leave().wait().unwrap();

    let line = json!({"key": "User_1", "value": {"coins": 101}, "base_version": 1});
    let tally = read(&line.to_string()).run(players.store(), Existing::Overwrite, || ()).unwrap();
    assert_eq!(tally.superseded, 1);
    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    assert_eq!(ada.get(COINS).unwrap(), Some(201));
}
