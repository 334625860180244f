use std::io::Read;
use std::net::TcpStream;

use playervault::Role;

use super::running::*;
use crate::game::{Game, earn};
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_told(mut stream: TcpStream, status: u16, cause: &str) {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(
        answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(cause),
        "{answer}"
    );
}

fn post(key: &str, rest: &str) -> String {
    let path = format!("{V1}/datastore/entries/entry?datastoreName=P&entryKey=k");
    format!("POST {path} HTTP/1.1\r\nhost: x\r\nconnection: close\r\nx-api-key: {key}\r\n{rest}")
}

#[test]
fn oversize_broken_and_slow_requests_are_told_why_and_write_nothing() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--max-body 1KiB --timeout 1s");
    let key = serve.client(&tool, "write").key;
    let idle = serve.begin("GET /health HTTP/1.1\r\n\r\n");
    let large = "1".repeat(1 << 20);
    let cases = [
        (post(&key, "content-length: 99999999999\r\n\r\n"), 413, "limit of 1024 bytes"),
        (post(&key, &format!("content-length: 1048576\r\n\r\n{large}")), 413, "ContentTooBig"),
        (post(&key, &format!("transfer-encoding: chunked\r\n\r\n100000\r\n{large}")), 413, "1024"),
        (post(&key, "transfer-encoding: chunked\r\n\r\nnot a size\r\n"), 400, "body is broken"),
        (post(&key, "content-length: 5\r\n\r\n{\"a\":"), 400, "ContentNotJson"),
        (post(&key, &format!("content-length: 999\r\n\r\n{}", "[".repeat(999))), 400, "deeper"),
        (post("wrong", "content-length: 99999999999\r\n\r\n"), 401, "API key is wrong"),
        (post(&key, &format!("padding: {}\r\n\r\n", &large[..200_000])), 431, ""),
        ("\x16\x03\x01 not HTTP\r\n\r\n".into(), 400, ""),
        (post(&key, "content-length: 5\r\n\r\n12"), 408, "body did not arrive within 1s"),
        (post(&key, "content-"), 408, "headers arrived within 1s"),
        (String::new(), 408, "headers arrived within 1s"),
    ];
    let begun = cases.map(|(request, status, cause)| (serve.begin(request), status, cause));
    begun.into_iter().for_each(|(stream, status, cause)| assert_told(stream, status, cause));
    assert_eq!(std::io::read_to_string(idle).unwrap().matches("HTTP/1.1").count(), 1);
    assert!(tool.json("stores").is_empty());
}

/// Nothing times out here, so a save that waited for one of these clients would never end.
#[test]
fn the_game_saves_while_stuck_clients_hold_every_connection() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "--timeout 1h --rate-limit 1000000");
    let client = serve.client(&tool, "write");
    tool.set("P large", &format!("\"{}\"", "x".repeat(1 << 20)));
    let game = Game::start(tool.vault(), Role::Client);
    let (ada, key) = (game.join(1), &client.key);

    let never_read =
        format!("GET {V2}/data-stores/P/entries/large HTTP/1.1\r\nx-api-key: {key}\r\n\r\n");
    let stuck = Vec::from_iter((0..256).map(|number| match number {
        0 => serve.begin(never_read.repeat(32)),
        1..128 => serve.begin(post(key, "content-length: 5\r\n\r\n12")),
        _ => serve.begin(post("wrong", "content-")),
    }));
    assert_told(serve.begin(""), 503, "256 connections");
    assert_eq!(Vec::from_iter((0..3).map(|_| earn(&ada, 1))), [1, 2, 3]);

    drop(stuck);
    eventually("there is room again", || client.get("/health").status == 200);
    game.stop();
}
