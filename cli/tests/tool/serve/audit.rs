use serde_json::json;

use super::running::*;
use crate::sandbox::Sandbox;

#[test]
fn a_change_that_outlasts_its_request_is_logged_with_its_key_and_its_failure() {
    let tool = Sandbox::new();
    let owner = Serve::start(&tool, "");
    let mut serve = Serve::start(&tool, "--timeout 1s");
    tool.set("P k", "1");
    let api = serve.client(&tool, "admin");
    let score = format!("{V2}/ordered-data-stores/W/scopes/s/entries/n");
    api.send("PATCH", &format!("{score}?allowMissing=true"), json!({"value": i64::MAX})).ok();

    owner.signal("STOP");
    let console =
        |route| format!("/console/api/record/{route}?store=P&key=k&version=9&pinned=true");
    for (method, path, deed) in [
        ("POST", format!("{score}:increment"), r#"add 1 to score "n" of store "W""#),
        ("POST", console("pin"), r#"pin version 9 of key "k""#),
        ("POST", console("unlock"), r#"end the session on key "k""#),
        ("DELETE", format!("{V2}/data-stores/P"), r#"delete store "P""#),
    ] {
        api.send(method, &path, json!({"amount": 1, "reason": "why"})).refused(504, "may still");
        let line = serve.wait_for_log(&format!("asked to {deed}"));
        assert!(line.contains("(by: \"api-key:admin\")"), "{line}");
    }
    owner.signal("CONT");
    let mut awaited = vec!["could not add 1", "could not pin", "a store was deleted"];
    while !awaited.is_empty() {
        let line = serve.wait_for_log("");
        awaited.retain(|text| !line.contains(text));
    }
}
