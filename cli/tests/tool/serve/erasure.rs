use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use playervault::Role;
use playervault::admin::{Records, remove};
use serde_json::json;

use super::running::*;
use crate::game::{Game, earn};
use crate::sandbox::{Sandbox, column};

on_both_backends!(a_signed_request_erases_once);

fn request(id: &str, event: &str, user: u64) -> String {
    // With spaces, which a check of re-encoded JSON would lose.
    let payload = json!({"UserId": user, "GameIds": [1]});
    format!("{:#}", json!({"NotificationId": id, "EventType": event, "EventPayload": payload}))
}

fn signature(secret: &str, age_s: i64, body: &str) -> String {
    let time = jiff::Timestamp::now().as_second() - age_s;
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let mac = mac.chain_update(format!("{time}.{body}")).finalize();
    format!("t={time},v1={}", STANDARD.encode(mac.into_bytes()))
}

fn call(serve: &Serve, signature: &str, body: &str) -> Answer {
    let headers = [("roblox-signature", signature)];
    serve.with_key("").send_with("POST", "/webhooks/erasure", &headers, body)
}

fn ask_to_erase(serve: &Serve, id: &str, user: u64) -> serde_json::Value {
    let body = request(id, "RightToErasureRequest", user);
    call(serve, &signature(SECRET, 0, &body), &body).ok()["status"].take()
}

fn a_signed_request_erases_once(tool: &Sandbox) {
    let mut serve = Serve::start(tool, "");
    let game = Game::start(tool.vault(), Role::Any);
    earn(&game.join(1), 5);
    tool.set("Players User_2", "2");

    let body = request("forged", "RightToErasureRequest", 2);
    call(&serve, &signature("a guess", 0, &body), &body).refused(401, "signature is wrong");
    call(&serve, &signature(SECRET, 0, "another body"), &body).refused(401, "signature is wrong");
    call(&serve, &signature(SECRET, 3600, &body), &body).refused(401, "10 minutes");
    call(&serve, "t=1", &body).refused(401, "needs t and v1");
    call(&serve, "t=1", &" ".repeat(65 << 10)).refused(413, "limit");
    call(&serve, &signature(SECRET, 0, "{"), "{").refused(400, "not valid");
    let sample = request("sample", "SampleNotification", 2);
    assert_eq!(call(&serve, &signature(SECRET, 0, &sample), &sample).ok()["status"], "ignored");

    assert_eq!(ask_to_erase(&serve, "first", 1), "accepted");
    assert_eq!(ask_to_erase(&serve, "first", 1), "duplicate");
    serve.wait_for_log("an erasure is done");
    tool.ok("erase 1 --check");

    tool.set("Players User_1", "\"a new player\"");
    assert_eq!(ask_to_erase(&serve, "first", 1), "duplicate");
    assert_eq!(ask_to_erase(&serve, "second", 3), "accepted");
    serve.wait_for_log("an erasure is done");
    assert_eq!(column(&tool.json("keys Players"), "key"), json!(["User_1", "User_2"]));
    assert_eq!(column(&tool.json("erase --log"), "actor"), json!(vec!["erasure webhook"; 2]));
    game.stop();
}

#[test]
fn an_acknowledged_request_outlasts_a_kill() {
    let tool = Sandbox::new();
    let mut serve = Serve::start(&tool, "");
    tool.set("Players User_1", "1");
    tool.set("Other k", "1");
    // No erasure starts while a removal is unfinished, so the request is still waiting at the kill.
    let vault = tool.open();
    let other = Records::of_store(&vault.store("Other").unwrap());
    let ask = || {
        assert_eq!(ask_to_erase(&serve, "id", 1), "accepted");
        serve.wait_for_log("will be tried again");
        serve.kill();
    };
    remove(&other, ask).unwrap();
    assert_eq!(tool.ok("get Players User_1"), "1\n");

    Serve::start(&tool, "").wait_for_log("an erasure is done");
    tool.ok("erase 1 --check");
}
