use serde_json::{Value, json};

use crate::sandbox::{Printed, Sandbox, column};
use crate::vault_files::{read_all, remove_all};

fn two_players() -> Sandbox {
    let tool = Sandbox::new();
    let store = tool.open().store("P").unwrap();
    for (key, value) in [("ada", "copper"), ("ada", "silver"), ("bob", "wooden"), ("bob", "marble")]
    {
        store.set(key, value).wait().unwrap();
    }
    tool
}

#[track_caller]
fn report(tool: &Sandbox, status: i32, line: &str) -> Value {
    serde_json::from_str(&tool.run(status, &format!("--json {line}"), "").out).unwrap()
}

fn loss(key: &str, first: u64, last: u64, current: bool) -> Value {
    let versions = json!({"first": first, "last": last});
    json!({"store": "P", "scope": "global", "key": key, "versions": versions, "current": current})
}

#[test]
fn verify_names_the_place_and_the_loss_and_changes_nothing() {
    let tool = two_players();
    assert_eq!(tool.ok("verify"), "Read 4 versions of 2 keys. Nothing is damaged.\n");
    let file = tool.flip("pvlog", "silver");
    tool.flip("pvlog", "wooden");
    let before = read_all(&tool.path("saves"));

    let Printed { out, err } = tool.run(1, "verify", "");
    assert_eq!(out.lines().filter(|line| line.contains(&file)).count(), 2, "{out}");
    assert!(out.contains("key \"ada\": version 2, and with that the current value\n"), "{out}");
    assert!(out.contains("Lost: store \"P\", key \"bob\": version 1\n"), "{out}");
    assert!(err.contains("playervault --vault=saves salvage NEW_DIR"), "{err}");
    let found = report(&tool, 1, "verify");
    assert_eq!(found["losses"], json!([loss("ada", 2, 2, true), loss("bob", 1, 1, false)]));
    assert_eq!([&found["sound"], &found["losses_may_be_incomplete"]], [false, false]);
    assert!(read_all(&tool.path("saves")) == before);
}

#[test]
fn a_command_that_meets_damage_points_to_verify_and_salvage() {
    let tool = two_players();
    tool.flip("pvlog", "silver");
    for line in ["get P ada", "diff P ada 1", "restore P ada --version 2", "export P"] {
        tool.fails(1, line, "", "--vault=saves verify");
        tool.fails(1, line, "", "--vault=saves salvage NEW_DIR");
    }
    assert_eq!(tool.ok("get P bob"), "\"marble\"\n");
    assert!(!tool.run(3, "get P eve", "").err.contains("verify"));
}

#[test]
fn salvage_makes_a_sound_vault_of_the_rest() {
    let tool = two_players();
    tool.flip("pvlog", "silver");
    let before = read_all(&tool.path("saves"));
    let Printed { out, err } = tool.run(0, "salvage new", "");
    assert!(out.ends_with("Salvaged 3 versions of 2 keys. Nothing is lost but what is listed.\n"));
    assert!(err.contains("newest readable version"), "{err}");
    assert_eq!(report(&tool, 0, "salvage again")["losses"], json!([loss("ada", 2, 2, true)]));
    assert!(read_all(&tool.path("saves")) == before);

    tool.ok("--vault new verify");
    assert_eq!(column(&tool.json("--vault new export P"), "value"), json!(["copper", "marble"]));
}

#[test]
fn damage_in_the_archive_is_tied_to_its_key() {
    let tool = two_players();
    tool.ok("compact");
    let file = tool.flip("pvpack", "silver");
    let found = report(&tool, 1, "verify");
    assert!(found["damage"][0].as_str().unwrap().contains(&file), "{found}");
    assert_eq!(found["losses"], json!([loss("ada", 1, 2, true)]));
    tool.ok("salvage new");
    assert_eq!(tool.ok("--vault new keys P"), "bob\n");
}

#[test]
fn a_lost_spare_copy_is_damage_without_a_loss() {
    let tool = two_players();
    tool.ok("compact");
    tool.files("pvkeys").keys().for_each(|path| remove_all(path));
    assert!(tool.run(1, "verify", "").out.ends_with("The damage has lost no data.\n"));
}

#[test]
fn a_removed_segment_is_listed_exactly_only_while_there_is_an_index() {
    let tool = two_players();
    tool.ok("compact");
    tool.set("P bob", "3");
    tool.set("P bob", "4");
    remove_all(tool.files("pvlog").keys().last().unwrap());
    tool.fails(1, "get P ada", "", "salvage NEW_DIR");
    for (status, line) in [(1, "verify"), (0, "salvage exact")] {
        let found = report(&tool, status, line);
        assert_eq!(found["losses"], json!([loss("bob", 3, 4, true)]), "{found}");
    }

    tool.remove_index();
    assert_eq!(report(&tool, 1, "verify")["losses_may_be_incomplete"], true);
    assert!(tool.ok("salvage vague").contains("The list of losses may be incomplete"));
    for vault in ["exact", "vague"] {
        let records = tool.json(&format!("--vault {vault} export P"));
        assert_eq!(column(&records, "value"), json!(["silver", "marble"]));
    }
}

#[test]
fn a_backup_that_meets_a_damaged_value_is_made_and_fails() {
    let tool = two_players();
    tool.flip("pvlog", "silver");
    let Printed { out, err } = tool.run(1, "backup copy", "");
    assert!(out.contains("Lost: store \"P\", key \"ada\": version 2"), "{out}");
    assert!(err.contains("the copy was made in \"copy\""), "{err}");
    assert_eq!(tool.ok("--vault copy get P bob"), "\"marble\"\n");
    tool.fails(1, "--vault copy get P ada", "", "--vault=copy verify");
}

#[test]
fn damage_that_hides_a_key_stops_backup_and_compact() {
    let tool = two_players();
    tool.flip("pvlog", "ada");
    for line in ["backup copy", "compact"] {
        tool.fails(1, line, "", "salvage NEW_DIR");
    }
    tool.fails(3, "--vault copy stores", "", "no vault");
    assert_eq!(report(&tool, 0, "salvage new")["losses"], json!([loss("ada", 1, 1, false)]));
}

#[test]
fn a_closed_pipe_does_not_hide_damage() {
    let tool = two_players();
    tool.flip("pvlog", "silver");
    let (_, writer) = std::io::pipe().unwrap();
    assert_eq!(tool.command("verify").stdout(writer).output().unwrap().status.code(), Some(1));
}
