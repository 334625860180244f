use playervault::{Document, Draft, Role};
use serde_json::json;

use crate::game::Game;
use crate::sandbox::{Sandbox, column, records};

// Scenario 20.
#[test]
fn a_killed_batch_resumes_and_applies_once_to_each_key() {
    let tool = Sandbox::new();
    tool.run(0, "import Players - --yes", records(300, &json!({"coins": 1})));
    let (game, batch) =
        (Game::start(tool.vault(), Role::Any), "batch Players --jq '.coins += 10' --yes");
    let has_begun =
        || game.players.store().info("User_100").wait().unwrap().unwrap().version() == 2;
    tool.kill(&format!("{batch} --rate 20"), has_begun);
    game.join(1).set("level", 2).unwrap();
    game.stop();

    let report = &tool.json(batch)[0];
    let [changed, before] = ["changed", "done_before"].map(|field| report[field].as_u64().unwrap());
    assert!(changed > 0 && before >= 3 && changed + before == 300, "{report}");
    assert!(tool.json("export Players").iter().all(|record| record["value"]["coins"] == 11));
}

#[test]
fn what_the_filter_does_not_touch_keeps_its_bytes() {
    let tool = Sandbox::new();
    let value = |coins: u64| {
        let json = r#"{"coins":0,"big":18446744073709551615,"low":-9223372036854775808,"whole":2.0,"zero":-0.0,
            "raw":{"$bytes":"AP8="},"slots":{"$map":[[7,[]],["7",{}]]},"text":"é\u0000\ud83d\ude00"}"#;
        let value =
            Document::from_json(json).unwrap().with("speed", &Document::encode(&0.1f32).unwrap());
        value.unwrap().with("coins", &Document::encode(&coins).unwrap()).unwrap()
    };
    tool.open().store("Players").unwrap().write("k", Draft::new(value(10))).wait().unwrap();
    for filter in [
        ".coins = 1e1 | .junk = [range(300)]",
        ".coins = 1e1",
        ".coins /= 2 | .junk = []",
        "del(.junk)",
    ] {
        tool.ok(&format!("batch Players --jq '{filter}' --yes"));
    }
    let stored: Document = tool.open().store("Players").unwrap().get("k").wait().unwrap().unwrap();
    assert_eq!(stored.as_msgpack(), value(5).as_msgpack());
    assert_eq!(tool.json("batch Players --jq . --yes")[0]["unchanged"], 1);
}

#[test]
fn a_dry_run_shows_samples_and_failures_are_named_without_stopping_the_rest() {
    let tool = Sandbox::new();
    tool.run(0, "import Players - --yes", records(3, &json!({"coins": 1})));
    tool.set("Players User_2", r#"{"coins": "lots\u001b[2J"}"#);
    let batch = r#"batch Players --jq 'select(.coins != 5) | .coins += 4'"#;
    let planned = &tool.json(&format!("{batch} --dry-run"))[0];
    assert_eq!(planned["samples"][0]["changes"], json!([{"path": "coins", "old": 1, "new": 5}]));
    tool.fails(1, batch, "", "--yes");
    assert_eq!(column(&tool.json("keys Players"), "version"), json!([1, 2, 1]));

    let out = tool.run(1, &format!("{batch} --yes"), "").out;
    assert!(
        out.contains("Failed: store \"Players\", key \"User_2\"") && !out.contains('\u{1b}'),
        "{out}"
    );
    assert_eq!(column(&tool.json("keys Players"), "version"), json!([2, 2, 2]));
}

#[test]
fn a_filter_that_is_broken_or_would_ruin_a_record_writes_nothing() {
    let tool = Sandbox::new();
    tool.set("Players k", r#"{"coins": 1}"#);
    for (filter, cause) in
        [(".coins =", "expected"), ("nope(1)", "\"nope\""), (".a = $b", "\"$b\"")]
    {
        tool.fails(2, &format!("batch Players --jq '{filter}' --yes"), "", cause);
    }
    for (filter, cause) in [
        (".coins", "whole record"),
        (".coins = (1, 2)", "more than one"),
        (".coins = nan", "NaN"),
        (".coins += 18446744073709551615", "64 bits"),
        ("halt", "halted"),
    ] {
        let out = tool.run(1, &format!("batch Players --jq '{filter}' --yes"), "").out;
        assert!(out.contains(cause), "{filter}: {out}");
    }
    assert_eq!(tool.json("history Players k").len(), 1);
}
