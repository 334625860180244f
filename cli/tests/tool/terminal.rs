use serde_json::json;

use crate::sandbox::{Printed, Sandbox};

const HAZARDS: &str = "\u{1b}\u{7}\r\u{7f}\u{9b}\u{202e}\u{2066}";

#[test]
fn players_text_never_reaches_the_terminal_raw() {
    let tool = Sandbox::new();
    let (key, value) = (format!("'{HAZARDS}'"), json!({HAZARDS: HAZARDS}));
    let store = "P\u{202e}";
    tool.set(&format!("{store} {key}"), "{}");
    tool.set(&format!("{store} {key} --reason {key}"), &value.to_string());
    assert_eq!(tool.json(&format!("get {store} {key}")), [value]);

    for (status, line) in [
        (0, "stores".into()),
        (0, format!("keys {store}")),
        (0, format!("get {store} {key}")),
        (0, format!("history {store} {key}")),
        (0, format!("diff {store} {key} 1")),
        (0, format!("export {store}")),
        (0, format!("restore {store} {key} --version 2")),
        (1, format!("import {store} -")),
        (1, format!("set {store} k {key}")),
        (2, format!("get {store} k --at {key}")),
        (3, format!("get {store} {key} --path x")),
    ] {
        for format in ["", "--json"] {
            let input = json!({HAZARDS: 1}).to_string();
            let Printed { out, err } = tool.run(status, &format!("{format} {line}"), input);
            let all = out + &err;
            assert!(!all.is_empty() && !all.contains(|c| HAZARDS.contains(c)), "{line:?}: {all:?}");
        }
    }
}

#[test]
fn nor_does_the_name_of_a_damaged_key() {
    let tool = Sandbox::new();
    tool.set(&format!("P '{HAZARDS}'"), "\"silver\"");
    tool.flip("pvlog", "silver");
    for format in ["", "--json"] {
        for (status, line) in [
            (1, "verify".into()),
            (0, format!("salvage new{format}")),
            (1, format!("backup copy{format}")),
        ] {
            let Printed { out, err } = tool.run(status, &format!("{format} {line}"), "");
            assert!(out.contains("1b"), "{line}: {out:?}");
            assert!(!(out + &err).contains(|c| HAZARDS.contains(c)), "{line}");
        }
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let tool = Sandbox::new();
    tool.set("P k", &json!("x".repeat(100_000)).to_string());
    for line in ["export P", "keys P", "history P k"] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = tool.command(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]), "{line}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let tool = Sandbox::new();
    tool.set("P k", "1");
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = tool.command("export P").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"error: cannot write the output"));
}
