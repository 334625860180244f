use serde_json::json;

use crate::sandbox::{Sandbox, column};

const TWO: &str = "{\"key\":\"a\",\"value\":1}\n{\"key\":\"b\",\"value\":2}\n";

#[test]
fn everything_round_trips_exactly() {
    let tool = Sandbox::new();
    let deep = format!(r#"{{"key":"deep","value":{}{}}}"#, "[".repeat(128), "]".repeat(128));
    let lines = [
        r#"{"key":"../a","value":[18446744073709551615,-9223372036854775808,0.1,1.0,-0.0,{},[]]}"#,
        &deep,
        r#"{"key":"null","value":null,"metadata":{"by":"x"},"user_ids":[7,"007"],"schema":3}"#,
        r#"{"key":"tags","value":{"z":{"$bytes":"AP8="},"a":{"$map":[[1,"one"]]}}}"#,
        r#"{"key":"null","value":1,"scope":"eu"}"#,
        "",
    ]
    .join("\n");
    tool.run(0, "import P - --yes", &*lines);
    tool.set("P gone", "1");
    tool.ok("remove P gone");
    assert_eq!(tool.ok("export P"), lines);
}

#[test]
fn many_records_cross_buffers_and_pages() {
    let tool = Sandbox::new();
    let value = ["-1.5e-7"; 30].join(",");
    let lines: String =
        (0..2500).map(|n| format!("{{\"key\":\"k{n:04}\",\"value\":[{value}]}}\n")).collect();
    tool.fails(1, "import P - --yes", lines.clone() + "{}", "line 2501: ");
    tool.run(0, "import P - --yes", &*lines);
    assert!(tool.ok("export P") == lines);
    assert_eq!(tool.ok("keys P").lines().count(), 2500);
}

#[test]
fn nothing_is_written_without_consent() {
    let tool = Sandbox::new();
    tool.fails(1, "import P -", TWO, "--yes");
    assert!(tool.run(0, "import P - --dry-run --yes", TWO).out.contains("2 new"));
    assert!(!tool.path("saves").exists());
}

#[test]
fn existing_keys_are_replaced_only_on_request() {
    let tool = Sandbox::new();
    tool.run(0, "import P - --yes", r#"{"key":"a","value":0,"user_ids":[1],"schema":2}"#);

    let skipped = tool.run(0, "import P - --yes", TWO);
    assert_eq!(skipped.out, "Imported into store \"P\": 1 new, 0 replaced, 1 skipped.\n");
    assert!(skipped.err.contains("--overwrite"));
    assert_eq!(tool.ok("get P a"), "0\n");

    let replaced = tool.run(0, "import P - --yes --overwrite --json --reason move", TWO);
    assert_eq!(
        replaced.out,
        "{\"created\":0,\"replaced\":2,\"skipped\":0,\"unmatched_receipts\":0,\"superseded\":0}\n"
    );
    assert_eq!(tool.ok("export P"), TWO);
    let history = tool.json("history P a");
    assert_eq!(history[0]["causes"], json!(["admin", "import"]));
    assert_eq!(column(&history, "reason"), json!(["move", null]));
}

#[test]
fn a_folder_gives_values_and_leaves_the_rest_of_a_record() {
    let tool = Sandbox::new();
    tool.run(0, "import P - --yes", r#"{"key":"a.b","value":0,"user_ids":[1]}"#);
    tool.write("in/a.b.json", "[1]");
    tool.write("in/notes.txt", "not JSON");
    tool.write("in/C.JSON", "{");
    tool.fails(1, "import P in --yes --overwrite", "", "in: file \"C.JSON\": invalid JSON");
    assert_eq!(tool.ok("get P a.b"), "0\n");

    tool.write("in/C.JSON", "{}");
    assert!(tool.run(0, "import P in --yes --overwrite", "").err.contains("not .json files: 1"));
    assert_eq!(
        tool.json("export P"),
        [json!({"key": "C", "value": {}}), json!({"key": "a.b", "value": [1], "user_ids": [1]})]
    );
}

#[test]
fn an_export_can_be_piped_into_the_same_vault() {
    let tool = Sandbox::new();
    tool.run(0, "import P - --yes", TWO);
    let mut export = tool.command("export P").stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut import = tool.command("import Copy - --yes --scope eu");
    assert!(import.stdin(export.stdout.take().unwrap()).output().unwrap().status.success());
    assert!(export.wait().unwrap().success());
    assert_eq!(tool.ok("keys Copy --scope eu"), "a\nb\n");
}
