use serde_json::json;

use crate::sandbox::{Sandbox, column};

#[test]
fn a_value_is_set_read_and_changed_by_path() {
    let tool = Sandbox::new();
    assert_eq!(tool.set("P ada", r#"{"z": 18446744073709551615, "a": [1.0]}"#), "1\n");
    assert_eq!(
        tool.ok("get P ada"),
        "{\n  \"z\": 18446744073709551615,\n  \"a\": [\n    1.0\n  ]\n}\n"
    );
    assert_eq!(tool.set("P ada --path a/0", "null"), "2\n");
    assert_eq!(tool.ok("get P ada --json"), "{\"z\":18446744073709551615,\"a\":[null]}\n");
    assert_eq!(tool.ok("get P ada --version 1 --path a/0"), "1.0\n");
}

#[test]
fn the_printed_undo_command_brings_a_removed_key_back() {
    let tool = Sandbox::new();
    tool.run(0, "set --scope eu -- P '-a b' -", "7");
    let removal = tool.run(0, "remove --scope eu -- P '-a b'", "");
    assert_eq!(removal.out, "2\n");
    tool.fails(3, "get --scope eu -- P '-a b'", "", "removed in version 2");

    let (_, undo) = removal.err.split_once("To undo: playervault").unwrap();
    assert_eq!(tool.ok(undo), "3\n");
    assert_eq!(tool.ok("get --scope eu -- P '-a b'"), "7\n");
}

#[test]
fn restore_brings_back_a_part_or_the_whole() {
    let tool = Sandbox::new();
    tool.set("P ada", r#"{"coins": 1, "items": ["sword"]}"#);
    tool.set("P ada", r#"{"coins": 9, "items": []}"#);
    assert_eq!(tool.ok("restore P ada --version 1 --path items"), "3\n");
    assert_eq!(tool.json("get P ada"), [json!({"coins": 9, "items": ["sword"]})]);
    assert!(tool.run(0, "restore P ada --version 1 --yes", "").err.contains("--version 3 P ada"));
    assert_eq!(tool.json("get P ada"), [json!({"coins": 1, "items": ["sword"]})]);
}

#[test]
fn diff_tells_null_from_absent_and_handles_removals() {
    let tool = Sandbox::new();
    tool.set("P ada", r#"{"a": 1, "b": null}"#);
    tool.set("P ada", r#"{"a": 2, "c": []}"#);
    assert_eq!(tool.ok("diff P ada 1"), "~ a: 1 -> 2\n+ c: []\n- b: null\n");
    assert_eq!(tool.json("diff P ada 1 2")[2], json!({"path": "b", "old": null}));
    assert_eq!(tool.ok("diff P ada 2"), "");

    tool.ok("remove P ada");
    assert_eq!(tool.json("diff P ada 2"), [json!({"path": "", "old": {"a": 2, "c": []}})]);
    assert_eq!(tool.ok("diff P ada 3 1"), "+ (whole value): {\"a\":1,\"b\":null}\n");
    assert_eq!(tool.ok("diff P ada 3"), "");
}

#[test]
fn history_says_who_did_what_and_why() {
    let tool = Sandbox::new();
    tool.open().store("P").unwrap().set("ada", &1).wait().unwrap();
    tool.ok("remove P ada --reason 'asked to'");
    let rows = tool.json("history P ada");
    assert_eq!(column(&rows, "version"), json!([2, 1]));
    assert_eq!(column(&rows, "causes"), json!([["remove", "admin"], ["write"]]));
    assert_eq!(column(&rows, "deleted"), json!([true, false]));
    assert_eq!(column(&rows, "size"), json!([0, 1]));
    assert_eq!(column(&rows, "reason"), json!(["asked to", null]));
    let user = whoami::username().unwrap_or("unknown".into());
    assert_eq!(column(&rows, "actor"), json!([user, null]));
    assert!(tool.ok("history P ada").lines().nth(1).unwrap().ends_with("asked to"));
}

#[test]
fn a_long_history_is_one_table_and_can_be_limited() {
    let tool = Sandbox::new();
    let store = tool.open().store("P").unwrap();
    (0..1005).map(|n| store.set("ada", &n)).for_each(drop);
    drop(store);

    let table = tool.ok("history P ada");
    assert_eq!(table.lines().count(), 1 + 1005);
    let time_column = table.find("TIME").unwrap();
    assert!(table.lines().skip(1).all(|row| row.find('-') == Some(time_column + 4)));
    assert_eq!(column(&tool.json("history P ada --limit 2"), "version"), json!([1005, 1004]));
    assert_eq!(tool.json("history P ada --limit 1002").len(), 1002);
}

#[test]
fn stores_and_keys_are_listed() {
    let tool = Sandbox::new();
    for target in ["P ada", "P amy", "P bob", "P eve --scope eu", "Guilds wolves"] {
        tool.set(target, "1");
    }
    tool.ok("remove P amy");
    let stores = tool.json("stores");
    assert_eq!(column(&stores, "store"), json!(["Guilds", "P"]));
    assert_eq!(column(&stores, "keys"), json!([1, 3]));
    assert_eq!(column(&stores, "size"), json!([1, 3]));
    assert_eq!(tool.ok("keys P"), "ada\nbob\n");
    assert_eq!(tool.ok("keys P --prefix a --deleted"), "ada\namy  (deleted)\n");
    assert_eq!(column(&tool.json("keys P --scope eu"), "key"), json!(["eve"]));
}

#[test]
fn the_option_beats_the_environment_which_beats_the_default() {
    let tool = Sandbox::new();
    tool.write("one.json", "1");
    for (line, made) in [("set P k one.json", "env"), ("set P k one.json --vault flag", "flag")] {
        assert!(tool.command(line).env("PLAYERVAULT", "env").output().unwrap().status.success());
        assert_eq!(tool.ok(&format!("--vault {made} history P k --json")).lines().count(), 1);
    }
    assert!(!tool.path("saves").exists());
}
