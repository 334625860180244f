//! What the first release keeps in a vault. These names and bytes must stay readable, so never change them.

use std::time::Duration;

use playervault::Document;
use serde_json::json;

use super::erasure::ask_to_erase;
use super::running::*;
use crate::sandbox::Sandbox;

/// Its secret is `pv_frozen`.
const API_KEYS: &[u8] = b"\x91\x85\xa4name\xa3job\xa4role\xa5admin\
    \xa4hash\xd9\x2bkETFWPy9mfcwTDA0nL0K2xRqaJZxQuEPF5jy8SW5BBk\
    \xa7created\xcf\x00\x06\x65\x17\x28\x98\x80\x00\xaacreated_by\xa3ada";
const TIME: &[u8] = b"\xcf\x00\x06\x65\x17\x28\x98\x80\x00";
const TIME_AS_TEXT: &str = "2027-01-15T08:00:00";

#[test]
fn the_tools_own_entries_are_read_as_they_were_written() {
    let tool = Sandbox::new();
    for key in ["User_1234", "User_ada"] {
        tool.set(&format!("Players {key}"), "1");
    }
    let vault = tool.open();
    let day = vault.now().unix_micros() / 86_400_000_000;
    let entries: [(_, &str, &[u8]); 7] = [
        ("api-keys", "all", API_KEYS),
        ("pending-erasures", "of a number", b"\xcd\x04\xd2"),
        ("pending-erasures", "of a text", b"\xa3ada"),
        ("done-erasures", "done", b"\xc3"),
        ("uncompacted-erasures", "done", b"\xc3"),
        ("snapshots", &day.to_string(), TIME),
        ("snapshots", &(day + 1).to_string(), TIME),
    ];
    for (scope, key, bytes) in entries {
        let store = vault.temporary_store("playervault serve").unwrap().in_scope(scope).unwrap();
        let value = Document::from_msgpack(bytes.to_vec()).unwrap();
        store.set(key, &value, Duration::from_secs(3600)).wait().unwrap();
    }

    let key = tool.json("api-key list").remove(0);
    assert_eq!(
        json!([key["name"], key["role"], key["created_by"]]),
        json!(["job", "admin", "ada"])
    );
    assert!(key["created"].as_str().unwrap().starts_with(TIME_AS_TEXT), "{key}");
    let mut serve = Serve::start(&tool, "");
    assert!(serve.wait_for_log("out of the files").contains("(requests: 3)"));
    assert!(tool.json("stores").is_empty());
    assert_eq!(ask_to_erase(&serve, "done", 5), "duplicate");
    let snapshot =
        serve.with_key("pv_frozen").send("POST", &format!("{V2}/data-stores:snapshot"), "");
    assert_eq!(snapshot.ok()["latestSnapshotTime"], key["created"]);
}
