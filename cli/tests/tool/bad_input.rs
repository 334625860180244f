use crate::sandbox::Sandbox;

#[test]
fn what_is_missing_is_named_with_status_3() {
    let tool = Sandbox::new();
    for line in ["stores", "keys P", "get P k", "remove P k", "export P", "set P k - --path a"] {
        tool.fails(3, line, "1", "does not exist");
    }
    assert!(!tool.path("saves").exists());

    tool.set("Players ada", r#"{"a": 1}"#);
    for (line, cause) in [
        ("keys Play", "no store \"Play\""),
        ("export Q", "no store \"Q\""),
        ("get Players bob", "key \"bob\""),
        ("get Players ada --scope eu", "scope \"eu\""),
        ("history Players bob", "key \"bob\""),
        ("remove Players bob", "key \"bob\""),
        ("set Players bob - --path a", "key \"bob\""),
        ("get Players ada --version 0", "no version 0"),
        ("get Players ada --path b", "no path \"b\""),
        ("diff Players ada 1 9", "no version 9"),
        ("restore Players ada --version 9", "no version 9"),
        ("restore Players ada --version 1 --path b", "\"b\""),
        ("restore Players ada --at 2001-01-01", "did not exist at"),
    ] {
        tool.fails(3, line, "1", cause);
    }
    assert_eq!(tool.json("history Players ada").len(), 1);
    assert_eq!(tool.ok("keys Players --deleted"), "ada\n");
}

#[test]
fn wrong_usage_has_status_2() {
    let tool = Sandbox::new();
    tool.fails(2, "restore P k", "", "--version");
    tool.fails(2, "get P k --version 1 --at '1h ago'", "", "cannot be used with");
    tool.fails(2, "history P k --limit 0", "", "--limit");
}

#[test]
fn a_bad_set_creates_no_vault() {
    let tool = Sandbox::new();
    let deep = "[".repeat(129) + &"]".repeat(129);
    tool.fails(1, "set P k -", "{\n\"a\": }", "line 2");
    tool.fails(1, "set P k -", "", "invalid JSON");
    tool.fails(1, "set P k -", "18446744073709551616", "64 bits");
    tool.fails(1, "set P k -", deep, "128 levels");
    tool.fails(1, "set P k absent.json", "", "absent.json");
    tool.fails(1, &format!("set P {} -", "k".repeat(256)), "1", "limit of 255");
    tool.fails(1, "set '' k -", "1", "store name is empty");
    tool.fails(1, &format!("set P k - --reason {}", "r".repeat(5000)), "1", "the reason");
    assert!(!tool.path("saves").exists());
}

#[test]
fn a_bad_record_is_named_by_file_and_line_and_creates_no_vault() {
    let tool = Sandbox::new();
    let deep = format!(r#"{{"key":"b","value":{}{}}}"#, "[".repeat(129), "]".repeat(129));
    for (record, cause) in [
        (r#"{"key":"b","value":}"#, "invalid JSON"),
        (r#"{"key":"b","value":1"#, "EOF"),
        (r#"{"key":"b"}"#, "missing field `value`"),
        (r#"{"key":"b","value":1,"vaule":2}"#, "unknown field `vaule`"),
        (r#"{"key":"a","value":1,"scope":"global"}"#, "repeated from line 1"),
        (r#"{"key":"","value":1}"#, "the key is empty"),
        (r#"{"key":"b","value":-9223372036854775809}"#, "64 bits"),
        (r#"{"key":"b","value":1,"metadata":[]}"#, "must be a struct or a map"),
        (r#"{"key":"b","value":1,"store":"Q"}"#, "belongs in store \"Q\""),
        (r#"["b",1]"#, "expected a record"),
        (r#"{"key":"b","value":NaN}"#, r#"found "NaN}""#),
        ("// note", r#"found "// note""#),
        (&deep, "128 levels"),
    ] {
        tool.write("in.jsonl", format!("{{\"key\":\"a\",\"value\":1}}\n\n{record}"));
        let err = tool.run(1, "import P in.jsonl --yes", "").err;
        assert!(err.starts_with("error: in.jsonl: line 3: ") && err.contains(cause), "{err}");
    }
    tool.fails(1, "import P - --yes", r#"[{"key":"a","value":1}"#, "expected `,` or `]`");
    tool.fails(1, "import P - --yes", r#"[{"key":"a","value":1},]"#, "trailing comma");
    tool.fails(1, "import P - --yes", "\n", "standard input: it is empty");
    tool.fails(1, "import P - --yes", "[] []", "after the array");
    assert!(!tool.path("saves").exists());
}

#[test]
fn endless_input_is_refused() {
    let limits = playervault::Limits::default().with_value_bytes(1000);
    let error = playervault::admin::read_value(std::io::repeat(b'1'), &limits).unwrap_err();
    assert!(error.to_string().contains("over the limit"), "{error}");
}

#[test]
fn a_url_a_foreign_folder_and_a_vault_in_use_are_refused() {
    let tool = Sandbox::new();
    let err = tool.run(1, "--vault mysql://me:secret@127.0.0.1:1/game set P k -", "1").err;
    assert!(err.contains("another kind of URL") && !err.contains("secret"));
    assert_eq!(tool.path("").read_dir().unwrap().count(), 0);

    tool.write("photos/cat.png", "");
    tool.fails(1, "--vault photos set P k -", "1", "not a vault");
    assert_eq!(tool.path("photos").read_dir().unwrap().count(), 1);

    let _game = playervault::Vault::builder()
        .role(playervault::Role::Sole)
        .open(tool.path("saves"))
        .unwrap();
    tool.fails(1, "stores", "", "in use");
}
