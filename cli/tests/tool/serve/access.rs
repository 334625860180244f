use serde_json::json;

use super::running::*;
use crate::sandbox::{Sandbox, column};

on_both_backends!(a_key_works_at_once_is_named_in_the_history_and_can_be_revoked);

fn a_key_works_at_once_is_named_in_the_history_and_can_be_revoked(tool: &Sandbox) {
    let serve = Serve::start(tool, "");
    let (script, entry) = (serve.client(tool, "write"), format!("{V2}/data-stores/P/entries/k"));
    script.send("PATCH", &format!("{entry}?allowMissing=true"), json!({"value": 1})).ok();
    script.send("POST", &format!("{entry}:increment"), json!({"amount": 1})).ok();
    script.send("DELETE", &entry, "").ok();
    assert_eq!(column(&tool.json("history P k"), "actor"), json!(vec!["api-key:write"; 3]));

    tool.fails(1, "api-key create write --role read", "", "already");
    let listed = tool.json("api-key list");
    assert_eq!((listed.len(), &listed[0]["role"]), (1, &json!("write")));
    tool.ok("api-key revoke write");
    eventually("the key ends", || script.get(&entry).status == 401);
    tool.fails(3, "api-key revoke write", "", "no API key");
}

#[test]
fn no_file_holds_a_key() {
    let tool = Sandbox::new();
    let key = tool.ok("api-key create nightly-job --role admin");
    let files = std::fs::read_dir(tool.vault()).unwrap();
    let stored = Vec::from_iter(files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()));
    let holds = |text: &str| stored.iter().any(|file| String::from_utf8_lossy(file).contains(text));
    assert!(holds("nightly-job") && !holds(&key.trim()[3..]));
}

#[test]
fn every_route_needs_a_key_with_its_role() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    tool.set("P k", "1");
    let entry = "datastore/entries/entry";
    let ordered_v1 = "/ordered-data-stores/v1/universes/1/orderedDataStores/W/scopes/s/entries";
    let mut routes = vec![
        (0, "GET", "/metrics".into()),
        (0, "GET", V1.into()),
        (0, "GET", format!("{V1}/datastore/entries")),
        (0, "GET", format!("{V1}/{entry}")),
        (0, "GET", format!("{V1}/{entry}/versions")),
        (0, "GET", format!("{V1}/{entry}/versions/version")),
        (1, "POST", format!("{V1}/{entry}")),
        (1, "POST", format!("{V1}/{entry}/increment")),
        (1, "DELETE", format!("{V1}/{entry}")),
        (0, "GET", format!("{V2}/data-stores")),
        (2, "POST", format!("{V2}/data-stores:snapshot")),
        (2, "DELETE", format!("{V2}/data-stores/P")),
        (2, "POST", format!("{V2}/data-stores/P:undelete")),
    ];
    for entries in [
        format!("{V2}/data-stores/P/entries"),
        format!("{V2}/data-stores/P/scopes/s/entries"),
        format!("{V2}/ordered-data-stores/W/scopes/s/entries"),
        ordered_v1.into(),
    ] {
        let one = format!("{entries}/k");
        routes.extend([(0, "GET", entries.clone()), (1, "POST", entries), (0, "GET", one.clone())]);
        routes.extend(["PATCH", "POST", "DELETE"].map(|method| (1, method, one.clone())));
    }
    let clients = ["read", "write", "admin"].map(|role| serve.client(&tool, role));
    for (needed, method, path) in routes {
        serve.with_key("").send(method, &path, "").refused(401, "x-api-key");
        for (role, client) in clients.iter().enumerate() {
            let status = client.send(method, &path, "").status;
            assert_eq!(status == 403, role < needed, "{method} {path} as role {role}: {status}");
        }
    }
    let wrong = serve.with_key(&format!("{}x", clients[2].key)).get(V1).json(401);
    assert_eq!(wrong["errors"][0]["message"], "the API key is wrong, or has been revoked");
    let bearer = format!("Bearer {}", clients[0].key);
    serve.with_key("").send_with("GET", V1, &[("authorization", &bearer)], "").ok();
    assert_eq!(serve.with_key("").get("/health").text, "ok\n");
}
