use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use playervault::{Players, Role, Vault};
use serde_json::{Value, json};

use super::running::*;
use crate::game::{COINS, Game};
use crate::sandbox::Sandbox;

on_both_backends!(a_scrape_has_the_figures_of_the_game_that_it_attached_to);

/// The value of the first series that has all of `parts` in its name and labels.
fn sample(page: &str, parts: &[&str]) -> Option<f64> {
    let mut series = page.lines().filter(|line| !line.starts_with('#'));
    let line = series.find(|line| parts.iter().all(|part| line.contains(part)))?;
    Some(line.rsplit_once(' ').unwrap().1.parse().unwrap())
}

fn a_scrape_has_the_figures_of_the_game_that_it_attached_to(tool: &Sandbox) {
    let game = Game::start(tool.vault(), Role::Any);
    let ada = game.join(1);
    game.buy("order");
    game.vault.store("a \"store\\").unwrap().set("k", "four").wait().unwrap();
    let serve = Serve::start(tool, "");
    let api = serve.client(tool, "write");
    api.send("DELETE", &format!("{V2}/data-stores/Players/entries/User_1"), "").json(409);

    let (mut page, of_game) = (String::new(), "server=\"eu-1\"");
    eventually("the game reports", || {
        page = api.get("/metrics").text;
        page.contains(of_game)
    });
    for (parts, expected) in [
        (&["playervault_requests_total", of_game, "\"receipt\"", "\"ok\""][..], 1.0),
        (&["request_seconds_bucket", of_game, "\"load\"", "le=\"+Inf\""], 1.0),
        (&["playervault_sessions", of_game], 1.0),
        (&["requests_total", "playervault serve", "\"update\"", "\"session_locked\""], 1.0),
        (&["lock_conflicts_total", "playervault serve"], 1.0),
        (&["http_requests_total", "\"v2\"", "\"409\""], 1.0),
        (&["playervault_keys"], 2.0),
        (&["store_bytes{store=\"a \\\"store\\\\\"}"], 5.0),
        (&["playervault_vault_up"], 1.0),
        (&["alert_firing", "\"failures\""], 0.0),
    ] {
        assert_eq!(sample(&page, parts), Some(expected), "{parts:?} in {page}");
    }
    assert!(sample(&page, &["disk_bytes"]) > Some(4096.0), "{page}");
    drop(ada);
    game.stop();
    eventually("the game goes", || !api.get("/metrics").text.contains(of_game));
}

/// Takes one request, answers it with `status`, and returns its body.
fn receive(webhook: &TcpListener, status: u16) -> Value {
    let mut accepted = None;
    webhook.set_nonblocking(true).unwrap();
    eventually("the webhook is called", || {
        accepted = webhook.accept().ok();
        accepted.is_some()
    });
    let (stream, _) = accepted.unwrap();
    stream.set_nonblocking(false).unwrap();
    let mut reader = BufReader::new(&stream);
    let head = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let lengths =
        Vec::from_iter(head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()));
    let body = serde_json::from_reader(reader.take(lengths[0])).unwrap();
    write!(&stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
        .unwrap();
    body
}

#[test]
fn alerts_are_logged_and_posted_until_the_webhook_takes_them() {
    let (tool, webhook) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/a-secret", webhook.local_addr().unwrap());
    let serve = Serve::start(&tool, &format!("--alert-quota 1B --alert-webhook {url}"));
    let (refused, taken) = (receive(&webhook, 500), receive(&webhook, 204));
    assert_eq!(refused, taken);
    assert_eq!((&taken["alert"], &taken["state"]), (&json!("near_quota"), &json!("firing")));
    assert_eq!(receive(&webhook, 200)["alert"], "over_quota");

    let page = serve.client(&tool, "read").get("/metrics").text;
    assert_eq!(sample(&page, &["alert_firing", "over_quota"]), Some(1.0));
    let log = serve.stop_by("TERM");
    assert!(log.contains("warning: alert over_quota: the vault takes"), "{log}");
    assert!(log.contains("it answered 500") && !log.contains("a-secret"), "{log}");
}

#[test]
fn a_change_that_stays_unsaved_raises_an_alert() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--alert-unsaved 100ms");
    let game = Vault::builder().server_name("eu-1").open(tool.vault()).unwrap();
    let players = Players::builder(&game, "Players").autosave_every(Duration::from_secs(1 << 24));
    let players = players.defaults(json!({"coins": 0})).build().unwrap();
    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    ada.set(COINS, 1).unwrap();

    let api = serve.client(&tool, "read");
    let is_firing = || sample(&api.get("/metrics").text, &["alert_firing", "stale"]) == Some(1.0);
    eventually("the alert fires", is_firing);
    assert!(serve.stop_by("TERM").contains("server \"eu-1\" has had an unsaved change for"));
}
