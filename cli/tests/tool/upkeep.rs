use std::time::Duration;

use playervault::Retention;
use serde_json::json;

use crate::sandbox::{Sandbox, column};

/// The key `ada` has three versions in each of `Brief`, which keeps no history, and `P`.
fn two_stores() -> Sandbox {
    let tool = Sandbox::new();
    let vault = tool.open();
    let [brief, usual] = ["Brief", "P"].map(|name| vault.store(name).unwrap());
    brief.set_retention(Retention::everything().keep_for(Duration::ZERO)).wait().unwrap();
    for value in 1..=3 {
        for store in [&brief, &usual] {
            store.set("ada", &value).wait().unwrap();
        }
    }
    tool
}

#[test]
fn compact_follows_the_saved_policy_and_the_pins() {
    let tool = two_stores();
    let pinned = tool.json("pin Brief ada 1 --yes --reason dispute");
    assert_eq!(pinned, [json!({"version": 1, "pinned": true})]);
    let table = tool.ok("history Brief ada");
    let marks: Vec<_> = table.lines().skip(1).map(|row| row.find("yes")).collect();
    assert_eq!(marks, [None, None, Some(table.find("PINNED").unwrap())]);

    assert_eq!(tool.json("compact")[0]["versions_dropped"], 1);
    let rows = tool.json("history Brief ada");
    assert_eq!(column(&rows, "version"), json!([3, 1]));
    assert_eq!(column(&rows, "pinned"), json!([false, true]));
    assert_eq!(tool.json("history P ada").len(), 3);

    assert_eq!(tool.json("unpin Brief ada 1 -y"), [json!({"version": 1, "pinned": false})]);
    assert!(tool.ok("compact --yes --reason space").starts_with("Dropped 1 version. "));
    assert_eq!(column(&tool.json("history Brief ada"), "version"), json!([3]));
}

#[test]
fn only_a_version_that_exists_can_be_pinned() {
    let tool = two_stores();
    tool.ok("compact");
    for command in ["pin", "unpin"] {
        for (target, cause) in [
            ("Q ada 1", "no store"),
            ("P bob 1", "does not exist"),
            ("P ada 1 --scope eu", "does not exist"),
            ("P ada 0", "version 0"),
            ("P ada 4", "version 4"),
            ("Brief ada 2", "version 2"),
        ] {
            tool.fails(3, &format!("{command} {target}"), "", cause);
        }
    }
}

#[test]
fn a_backup_is_a_vault_with_the_same_history() {
    let tool = two_stores();
    tool.ok("pin P ada 2");
    let printed = tool.run(0, "backup backups/monday", "");
    assert_eq!(printed.out, "Copied 6 versions of 2 keys. Nothing is damaged.\n");
    assert_eq!(printed.err, "");
    assert_eq!(tool.json("--vault backups/monday history P ada"), tool.json("history P ada"));
}

#[test]
fn a_copy_goes_only_into_an_empty_directory() {
    let tool = two_stores();
    tool.write("taken/notes.txt", "mine");
    for command in ["backup", "salvage"] {
        tool.fails(1, &format!("{command} taken"), "", "not empty");
        tool.fails(1, &format!("{command} saves"), "", "not empty");
        tool.fails(1, &format!("{command} postgres://127.0.0.1:1"), "", "not a URL");
    }
    assert_eq!(tool.path("taken").read_dir().unwrap().count(), 1);
}

#[test]
fn a_vault_that_is_missing_or_in_use_is_left_alone() {
    let lines = ["pin P k 1", "unpin P k 1", "verify", "salvage new", "compact", "backup new"];
    let tool = Sandbox::new();
    for line in lines {
        tool.fails(3, line, "", "does not exist");
        tool.fails(1, &format!("--vault mysql://127.0.0.1:1 {line}"), "", "another kind of URL");
    }
    assert_eq!(tool.path("").read_dir().unwrap().count(), 0);

    let _server = playervault::Vault::builder()
        .role(playervault::Role::Sole)
        .open(tool.path("saves"))
        .unwrap();
    lines.into_iter().for_each(|line| tool.fails(1, line, "", "in use"));
    assert!(!tool.path("new").exists());
}
