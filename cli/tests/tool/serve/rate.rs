//! At one request a second, `x-ratelimit-reset` tells what a key has spent.

use serde_json::json;

use super::running::*;
use crate::sandbox::Sandbox;

#[test]
fn a_key_over_its_rate_is_told_to_wait_and_holds_up_no_other() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--rate-limit 1");
    let (greedy, modest) = (serve.client(&tool, "write"), serve.client(&tool, "read"));
    let path = format!("{V1}/datastore/entries/entry?datastoreName=P&entryKey=k");
    // It costs a minute's requests.
    greedy.send("POST", &path, json!("x".repeat(60 << 16))).ok();
    let refusal = greedy.get(V1);
    refusal.refused(429, "TooManyRequests");
    assert!((2..=61).contains(&refusal.header("retry-after").parse().unwrap()), "{refusal:?}");
    assert_eq!(refusal.header("x-ratelimit-remaining"), "0");
    modest.get(V1).ok();
}

#[test]
fn what_is_read_counts_though_little_of_it_is_sent() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--rate-limit 1");
    tool.set("P k", &json!({"text": "x".repeat(60 << 16)}).to_string());
    let (entry, record) = (format!("{V2}/data-stores/P/entries/k"), "store=P&key=k&version=1");
    let requests = [
        ("HEAD", entry.clone(), 200),
        ("HEAD", format!("{entry}@1"), 200),
        ("DELETE", format!("{entry}?etag=stale"), 409),
        ("GET", format!("/console/api/record/tree?{record}"), 200),
        ("GET", format!("/console/api/record/diff?{record}&from=1&to=1"), 200),
        ("GET", format!("/console/api/record/restore?{record}"), 200),
    ];
    for (number, (method, path, status)) in requests.into_iter().enumerate() {
        let key = tool.ok(&format!("api-key create k{number} --role write"));
        let answer = serve.with_key(key.trim()).send(method, &path, "");
        assert_eq!(answer.status, status, "{method} {path}: {}", answer.text);
        let spent: u64 = answer.header("x-ratelimit-reset").parse().unwrap();
        assert!(spent > 30, "{method} {path} cost {spent}");
    }
}

#[test]
fn a_chunked_body_counts_before_it_is_whole() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--rate-limit 30 --timeout 1h");
    let client = serve.client(&tool, "write");
    let head = format!("POST {V1} HTTP/1.1\r\nx-api-key: {}\r\n", client.key);
    let chunk = format!("ffffff\r\n{}", "x".repeat(250 << 16));
    let _unfinished = serve.begin(format!("{head}transfer-encoding: chunked\r\n\r\n{chunk}"));
    // These alone are too few to reach the limit.
    eventually("the key is over its rate", || client.get(V1).status == 429);
}

#[test]
fn keys_that_a_listing_passes_over_count() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--rate-limit 1");
    let store = tool.open().store("P").unwrap();
    for first in (0..8200).step_by(200) {
        let writes = Vec::from_iter((first..first + 200).map(|n| store.set(&format!("a{n}"), &1)));
        writes.into_iter().for_each(|write| _ = write.wait().unwrap());
    }
    tool.set("P b --scope eu", "1");
    let path = format!("{V1}/datastore/entries?datastoreName=P&prefix=b&allScopes=true");
    let answer = serve.client(&tool, "read").get(&path);
    assert_eq!(answer.ok()["keys"], json!([{"scope": "eu", "key": "b"}]));
    assert!(answer.header("x-ratelimit-reset").parse::<u64>().unwrap() > 2, "{answer:?}");
}
