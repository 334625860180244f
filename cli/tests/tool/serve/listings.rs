use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::running::*;
use crate::sandbox::{Sandbox, column};

on_both_backends!(stores_are_listed_deleted_and_brought_back);

/// One field of all items. `path` ends where the token goes.
#[track_caller]
fn walk(api: &Client, path: &str, items: &str, field: &str) -> Value {
    let (mut all, mut token) = (Vec::new(), String::new());
    loop {
        let page = api.get(&format!("{path}{token}")).ok();
        all.extend(page[items].as_array().unwrap().iter().cloned());
        let next = page.get("nextPageToken").or(page.get("nextPageCursor"));
        token = next.unwrap().as_str().unwrap().into();
        if token.is_empty() {
            return column(&all, field);
        }
        assert_ne!(page[items], json!([]), "a client would stop here");
    }
}

fn stores_are_listed_deleted_and_brought_back(tool: &Sandbox) {
    let serve = Serve::start(tool, "");
    let api = serve.client(tool, "admin");
    ["A k", "B k", "C k"].into_iter().for_each(|key| _ = tool.set(key, "1"));
    let stores = format!("{V2}/data-stores");
    let deleted = api.send("DELETE", &format!("{stores}/B"), "").ok();
    assert!(deleted["state"] == "DELETED" && deleted["expireTime"].is_string(), "{deleted}");
    assert_eq!(api.send("DELETE", &format!("{stores}/B"), "").ok(), deleted);
    api.send("DELETE", &format!("{stores}/D"), "").refused(404, "no store");
    api.send("POST", &format!("{stores}/B/entries?id=k"), json!({"value": 2}))
        .refused(404, "deleted");

    let v2 =
        |query, field| walk(&api, &format!("{stores}?{query}&pageToken="), "dataStores", field);
    assert_eq!(v2("maxPageSize=1", "id"), json!(["A", "C"]));
    assert_eq!(v2("showDeleted=True", "state"), json!(["ACTIVE", "DELETED", "ACTIVE"]));
    assert_eq!(v2("filter=id.startsWith(%22C%22)", "id"), json!(["C"]));
    assert_eq!(walk(&api, &format!("{V1}?cursor="), "datastores", "name"), json!(["A", "C"]));

    assert_eq!(api.send("POST", &format!("{stores}/B:undelete"), "").ok()["state"], "ACTIVE");
    assert_eq!(tool.ok("get B k"), "1\n");
}

#[test]
fn snapshots_that_are_asked_for_at_once_are_one() {
    let tool = Sandbox::new();
    let serves = [(); 2].map(|()| Serve::start(&tool, ""));
    tool.set("P k", "1");
    let key = serves[0].client(&tool, "admin").key;
    let clients = Vec::from_iter(serves.iter().cycle().take(8).map(|it| it.with_key(&key)));
    let take = |api: &Client| api.send("POST", &format!("{V2}/data-stores:snapshot"), "{}").ok();
    let replies = std::thread::scope(|scope| {
        let calls = Vec::from_iter(clients.iter().map(|api| scope.spawn(move || take(api))));
        Vec::from_iter(calls.into_iter().map(|call| call.join().unwrap()))
    });
    let times = BTreeSet::from_iter(replies.iter().map(|it| it["latestSnapshotTime"].to_string()));
    let days = BTreeSet::from_iter(times.iter().map(|time| &time[..11]));
    let new = replies.iter().filter(|reply| reply["newSnapshotTaken"] == true).count();
    assert_eq!((new, times.len()), (days.len(), days.len()), "{replies:?}");
}

#[test]
fn keys_and_revisions_come_in_pages_and_can_be_filtered() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let api = serve.client(&tool, "read");
    for key in ["a1", "a2", "a3", "a3", "a3", "b", "a4 --scope eu"] {
        tool.set(&format!("P {key}"), "1");
    }
    tool.ok("remove P a3 --yes");
    let store = format!("{V2}/data-stores/P");
    let v2 = |rest: &str, field| {
        walk(&api, &format!("{store}{rest}&maxPageSize=2&pageToken="), "dataStoreEntries", field)
    };
    assert_eq!(v2("/entries?filter=", "id"), json!(["a1", "a2", "b"]));
    assert_eq!(v2("/entries?showDeleted=true", "id"), json!(["a1", "a2", "a3", "b"]));
    let one_by_one = format!("{store}/scopes/-/entries?maxPageSize=1&pageToken=");
    assert_eq!(walk(&api, &one_by_one, "dataStoreEntries", "id"), json!(["a1", "a2", "b", "a4"]));
    let paths = v2("/scopes/-/entries?filter=id.startsWith(%22a%22)", "path");
    assert_eq!(paths[2], "universes/1/data-stores/P/scopes/eu/entries/a4");
    let keys = format!("{V1}/datastore/entries?datastoreName=P&prefix=a&AllScopes=true&limit=3");
    let keys = walk(&api, &format!("{keys}&cursor="), "keys", "key");
    assert_eq!(keys, json!(["a1", "a2", "a3", "a4"]));

    let first = api.get(&format!("{store}/entries?maxPageSize=1")).ok();
    let token = first["nextPageToken"].as_str().unwrap();
    api.get(&format!("{store}/entries?maxPageSize=9999&pageToken={token}")).ok();
    api.get(&format!("{store}/entries?showDeleted=true&pageToken={token}")).refused(400, "token");
    api.get(&format!("{store}/entries?filter=id==1")).refused(400, "id.startsWith");

    let states = v2("/entries/a3:listRevisions?", "state");
    assert_eq!(states, json!(["DELETED", "ACTIVE", "ACTIVE", "ACTIVE"]));
    let times = v2("/entries/a3:listRevisions?", "revisionCreateTime");
    let [third, second] = [1, 2].map(|index| times[index].as_str().unwrap());
    let filter =
        format!("revision_create_time+%3E%3D+{second}+%26%26+revision_create_time+%3C%3D+{third}");
    let between = v2(&format!("/entries/a3:listRevisions?filter={filter}"), "revisionCreateTime");
    assert_eq!(between, json!([third, second]));
    let versions =
        format!("{V1}/datastore/entries/entry/versions?datastoreName=P&entryKey=a3&limit=1");
    let versions = format!("{versions}&startTime={second}&endTime={third}&cursor=");
    assert_eq!(walk(&api, &versions, "versions", "createdTime"), json!([second, third]));
}
