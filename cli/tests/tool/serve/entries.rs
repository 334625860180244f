use playervault::Role;
use serde_json::{Value, json};

use super::running::*;
use crate::game::{Game, earn};
use crate::sandbox::Sandbox;

on_both_backends!(
    the_two_versions_share_entries_and_revisions,
    a_locked_key_is_a_conflict_and_keeps_its_lock
);

fn v1(key: &str) -> String {
    format!("{V1}/datastore/entries/entry?datastoreName=Players&entryKey={key}")
}

fn v2(rest: &str) -> String {
    format!("{V2}/data-stores/Players/entries{rest}")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn the_two_versions_share_entries_and_revisions(tool: &Sandbox) {
    let serve = Serve::start(tool, "");
    let api = serve.client(tool, "write");
    let labels = json!({"value": 750, "users": ["users/7"], "attributes": {"clan": "Wölfe 🐺"}});
    let first = api.send("POST", &v2("?id=a%40b/c"), &labels).ok();
    assert_eq!(first["path"], "universes/1/data-stores/Players/entries/a@b%2Fc");
    assert_eq!((&first["etag"], text(&first["etag"]).len()), (&first["revisionId"], 47));
    api.send("POST", &v2("?id=a%40b/c"), &labels).refused(400, "Entry already exists.");
    assert_eq!(api.get(&v2("/a@b/c@latest")).ok(), first);

    let (key, read) = (v1("a%40b%2Fc"), api.get(&v1("a%40b%2Fc")));
    assert_eq!((read.ok(), read.header("content-md5")), (json!(750), "sTf90fedVsft8zZf6nUg8g=="));
    assert_eq!(read.header("roblox-entry-version"), first["revisionId"]);
    assert_eq!(read.header("roblox-entry-userids"), "[7]");
    let attributes: Value = read.header("roblox-entry-attributes").parse().unwrap();
    assert_eq!(attributes, labels["attributes"]);

    let if_first = format!("{key}&matchVersion={}", text(&first["etag"]));
    let second = api.send("POST", &if_first, 751).ok();
    for stale in [if_first, format!("{key}&exclusiveCreate=True")] {
        let refusal = api.send("POST", &stale, 0);
        assert_eq!(refusal.json(412), 751);
        assert_eq!(refusal.header("roblox-entry-version"), second["version"]);
    }
    let update = |etag| api.send("PATCH", &v2("/a@b/c"), json!({"value": 752, "etag": etag}));
    update(&first["etag"]).refused(409, "ABORTED");
    let third = update(&second["version"]).ok();
    assert_eq!((&third["users"], &third["attributes"]), (&json!([]), &json!({})));

    let at_first = format!("latest:{}", text(&first["revisionCreateTime"]));
    for wanted in [text(&first["revisionId"]), "1", &at_first] {
        assert_eq!(api.get(&v2(&format!("/a@b/c@{wanted}"))).ok(), first, "{wanted}");
    }
    api.get(&v2("/a@b/c@9")).refused(400, "Invalid version id.");
    let stale_removal = v2(&format!("/a@b/c?etag={}", text(&first["etag"])));
    api.send("DELETE", &stale_removal, "").refused(409, "etag");
    assert_eq!(api.send("DELETE", &key, "").status, 204);
    api.send("DELETE", &key, "").refused(404, "EntryNotFound");
    api.send("PATCH", &v2("/a@b/c"), json!({"value": 1})).refused(404, "NOT_FOUND");
    assert_eq!(api.send("POST", &v2("?id=a%40b/c"), &labels).ok()["state"], "ACTIVE");
}

fn a_locked_key_is_a_conflict_and_keeps_its_lock(tool: &Sandbox) {
    let game = Game::start(tool.vault(), Role::Any);
    let serve = Serve::start(tool, "");
    let (api, ada) = (serve.client(tool, "write"), game.join(1));
    earn(&ada, 5);
    let etag = &api.get(&v2("/User_1")).ok()["etag"];
    for (method, path, body) in [
        ("POST", v1("User_1"), json!(0)),
        ("DELETE", v1("User_1"), json!(0)),
        ("POST", v1("User_1").replace("entry?", "entry/increment?"), json!(0)),
        ("PATCH", v2("/User_1?allowMissing=true"), json!({"value": 0})),
        ("PATCH", v2("/User_1"), json!({"value": 0, "etag": etag})),
        ("POST", v2("/User_1:increment"), json!({"amount": 1})),
        ("DELETE", v2("/User_1"), json!({})),
    ] {
        api.send(method, &path, body).refused(409, "locked by a session of");
    }
    assert_eq!(earn(&ada, 1), 6);
    assert_eq!(api.get(&v1("User_1")).ok(), json!({"coins": 6}));

    ada.leave().wait().unwrap();
    api.send("POST", &v1("User_1"), json!({"coins": 100})).ok();
    assert_eq!(earn(&game.join(1), 1), 101);
    game.stop();
}

#[test]
fn integers_bytes_and_number_keys_stay_exact() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let api = serve.client(&tool, "write");
    let value = json!([u64::MAX, i64::MIN, 1.0, {"$bytes": "AP8="}, {"$map": [[1, 2]]}, {}, []]);
    api.send("POST", &v2("?id=k"), json!({"value": value})).ok();
    assert_eq!(api.get(&v1("k")).ok(), value);
    assert_eq!(api.get(&v2("/k")).ok()["value"], value);

    let scores = format!("{V2}/ordered-data-stores/W/scopes/global/entries");
    for counter in [v2("/n:increment"), format!("{scores}/n:increment")] {
        let add = |amount: Value| api.send("POST", &counter, json!({"amount": amount}));
        assert_eq!(add(json!(i64::MAX - 3)).ok()["value"], i64::MAX - 3);
        assert_eq!(add(json!(2.0)).ok()["value"], i64::MAX - 1);
        for amount in ["0.5", "4503599627370497.5", "1.00000000000000000001", "1e-400", "15e-1"] {
            api.send("POST", &counter, format!("{{\"amount\": {amount}}}"))
                .refused(400, "amount must");
        }
        for amount in ["-1.50e1", "1500e-2", "0.0e-9"] {
            api.send("POST", &counter, format!("{{\"amount\": {amount}}}")).ok();
        }
        add(json!(2)).refused(400, "INVALID_ARGUMENT");
        assert_eq!(add(json!("1")).ok()["value"], i64::MAX);
    }
    api.send("PATCH", &v2("/k"), json!({"value": null})).ok();
    assert_eq!(api.get(&v1("k")).ok(), Value::Null);
}

#[test]
fn every_change_honours_an_etag_wherever_it_is_sent() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let api = serve.client(&tool, "write");
    let stale = api.send("POST", &v2("?id=k"), json!({"value": 1})).ok()["etag"].take();
    let current = api.send("POST", &v2("/k:increment"), json!({"etag": stale})).ok()["etag"].take();
    for (method, path) in [("DELETE", "/k"), ("POST", "/k:increment"), ("PATCH", "/k")] {
        api.send(method, &v2(path), json!({"value": 0, "etag": stale})).refused(409, "etag");
        let in_query = v2(&format!("{path}?etag={}", text(&stale)));
        api.send(method, &in_query, json!({"value": 0})).refused(409, "etag");
        api.send(method, &in_query, json!({"value": 0, "etag": current})).refused(400, "different");
    }
    let if_stale = format!("{}&matchVersion={}", v1("k"), text(&stale));
    assert_eq!(api.send("DELETE", &if_stale, "").json(412), 2);
    assert_eq!(api.send("POST", &if_stale.replace("entry?", "entry/increment?"), "").json(412), 2);
    api.send("DELETE", &v2("/k"), json!({"etag": current})).ok();
}

#[test]
fn an_etag_from_before_an_erasure_matches_no_later_version() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let api = serve.client(&tool, "write");
    let create = || api.send("POST", &v2("?id=User_1"), json!({"value": 1})).ok();
    let etag = &create()["etag"];
    tool.ok("erase 1 --yes");
    create();
    api.send("PATCH", &v2("/User_1"), json!({"value": 2, "etag": etag})).refused(409, "etag");
    api.get(&v2(&format!("/User_1@{}", text(etag)))).refused(400, "Invalid version id.");
}

#[test]
fn bad_input_is_named_in_the_shape_of_its_version() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let api = serve.client(&tool, "write");
    tool.set("Players text", "\"a\"");
    let (k, increment) = (v1("k"), v1("text").replace("entry?", "entry/increment?"));
    for (path, header, body, code) in [
        (&k, ("content-md5", "sTf90fedVsft8zZf6nUg8g=="), "751", "ChecksumMismatch"),
        (&k, ("roblox-entry-userids", "1,2"), "1", "InvalidUserIds"),
        (&k, ("roblox-entry-attributes", "[]"), "1", "InvalidAttributes"),
        (&k, ("a", "b"), "18446744073709551616", "ContentNotJson"),
        (&k, ("a", "b"), "", "ContentNotJson"),
        (&v1(""), ("a", "b"), "1", "InvalidEntryKey"),
        (&k.replace("Players", "%0A"), ("a", "b"), "1", "InvalidDataStoreName"),
        (&k.replace("/1/", "/one/"), ("a", "b"), "1", "InvalidUniverseId"),
        (&increment, ("a", "b"), "", "ExistingValueNotNumeric"),
    ] {
        let refusal = api.send_with("POST", path, &[header], body).json(400);
        let detail = json!({"errorDetailType": "DatastoreErrorInfo", "datastoreErrorCode": code});
        assert_eq!(refusal["error"], "INVALID_ARGUMENT");
        assert_eq!(refusal["errorDetails"], json!([detail]));
    }
    for (path, body, cause) in [
        (v2("?id=k"), json!({}), "value is missing"),
        (v2("?id=k"), json!({"value": 1, "users": ["7"]}), "users/123"),
        (v2("?id=%FF"), json!({"value": 1}), "must be UTF-8"),
        (v2("/%FF:increment"), json!({}), "UTF-8"),
        (v2(&format!("?id={}", "k".repeat(256))), json!({"value": 1}), "limit of 255"),
    ] {
        let refusal = api.send("POST", &path, body).json(400);
        assert_eq!(refusal["code"], "INVALID_ARGUMENT");
        assert!(text(&refusal["message"]).contains(cause), "{refusal}");
    }
    api.send("PUT", &v2("/k"), "").refused(405, "does not take that method");
    api.get(&format!("{V2}/memory-store")).refused(404, "nothing at this path");
    assert_eq!(tool.json("keys Players").len(), 1);
}
