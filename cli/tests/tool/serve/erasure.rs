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

pub fn ask_to_erase(serve: &Serve, id: &str, user: u64) -> serde_json::Value {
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

fn any_file_holds(folder: &std::path::Path, bytes: &[u8]) -> bool {
    std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).any(|path| {
        let holds = |file: Vec<u8>| file.windows(bytes.len()).any(|part| part == bytes);
        if path.is_dir() {
            any_file_holds(&path, bytes)
        } else {
            std::fs::read(path).is_ok_and(holds)
        }
    })
}

#[test]
fn a_request_that_waits_raises_an_alert_and_in_the_end_no_file_holds_its_id() {
    const USER: u64 = 0x1f3a_9c57_e2b4_6d81;
    let tool = Sandbox::new();
    let mut serve = Serve::start(&tool, "--alert-erasure 100ms");
    tool.set("Other k", "1");
    let vault = tool.open();
    let ask = || {
        assert_eq!(ask_to_erase(&serve, "id", USER), "accepted");
        serve.wait_for_log("alert pending_erasure");
        assert!(any_file_holds(&tool.vault(), &USER.to_be_bytes()));
    };
    remove(&Records::of_store(&vault.store("Other").unwrap()), ask).unwrap();
    vault.shutdown(PATIENCE).wait().unwrap();
    // So that the saved index has seen the request too.
    serve.stop_by("TERM");

    let mut serve = Serve::start(&tool, "");
    serve.wait_for_log("out of the files");
    for form in [&USER.to_be_bytes()[..], USER.to_string().as_bytes()] {
        assert!(!any_file_holds(&tool.vault(), form));
    }
}
