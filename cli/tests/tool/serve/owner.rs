use playervault::Role;
use serde_json::{Value, json};

use super::running::Serve;
use crate::game::{Game, earn};
use crate::sandbox::Sandbox;

#[test]
fn it_creates_the_vault_and_closes_it_on_a_signal() {
    for signal in ["INT", "TERM"] {
        let tool = Sandbox::new();
        let serve = Serve::start(&tool, "--json");
        let ready: Value = serde_json::from_str(&serve.ready).unwrap();
        assert_eq!(
            ready,
            json!({"ready": true, "vault": "saves", "role": "owner", "url": serve.url()})
        );
        tool.set("P k", "1");
        assert!(serve.stop_by(signal).ends_with("note: shutting down\n"));
        assert!(!tool.path("saves/playervault.sock").exists());
        assert_eq!(tool.json("verify")[0]["notes"], json!([]));
    }
}

#[test]
fn a_session_goes_on_while_it_is_killed_or_stopped_and_started_again() {
    let tool = Sandbox::new();
    let mut serve = Serve::start(&tool, "");
    let game = Game::start(tool.vault(), Role::Client);
    let ada = game.join(1);
    for round in 1..=4 {
        game.buy(&format!("order-{round}"));
        match round % 2 {
            0 => drop(serve.stop_by("TERM")),
            _ => drop(serve),
        }
        serve = Serve::start(&tool, "");
        assert!(serve.ready.starts_with("Ready: this process owns \"saves\""), "{}", serve.ready);

        tool.fails(1, "remove Players User_1", "", "locked");
        game.buy(&format!("order-{round}"));
        assert_eq!(earn(&ada, 1), 101 * round);
    }
    game.stop();
    assert_eq!(tool.ok("get Players User_1 --path coins"), "404\n");
}

#[test]
fn it_takes_over_from_a_game_and_hands_over_to_one() {
    let tool = Sandbox::new();
    let first = Game::start(tool.vault(), Role::Any);
    let mut serve = Serve::start(&tool, "");
    assert!(serve.ready.starts_with("Ready: another process owns"), "{}", serve.ready);
    first.stop();
    serve.wait_for_log("this process now owns");

    let second = Game::start(tool.vault(), Role::Any);
    let ada = second.join(1);
    assert_eq!((earn(&ada, 1), second.vault.is_owner()), (1, false));
    serve.stop_by("TERM");
    assert_eq!((earn(&ada, 1), second.vault.is_owner()), (2, true));
}

#[test]
fn it_logs_the_librarys_warnings() {
    let tool = Sandbox::new();
    tool.set("P k", "1");
    std::fs::create_dir(tool.path("saves/playervault.sock")).unwrap();
    let warning = "warning: the vault has no socket, so no other process can use it (error: ";
    assert!(tool.run(0, "stores", "").err.starts_with(warning));
    assert!(Serve::start(&tool, "").stop_by("TERM").contains(&format!("Z {warning}")));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn in_postgres_it_shows_no_password() {
    let mut tool = Sandbox::new();
    tool.use_vault(crate::postgres::fresh_url());
    tool.fails(3, "stores", "", "no vault");
    let serve = Serve::start(&tool, "");
    assert!(
        serve.ready.starts_with("Ready: running retention on \"postgres://"),
        "{}",
        serve.ready
    );
    assert!(tool.json("stores").is_empty());
    let printed = serve.ready.clone() + &serve.stop_by("TERM");
    assert!(!printed.contains(&crate::postgres::password()), "{printed}");
}

#[test]
fn a_port_in_use_or_a_bad_setting_creates_no_vault() {
    let (tool, taken) = (Sandbox::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    tool.fails(1, &format!("serve --listen {}", taken.local_addr().unwrap()), "", "--listen");
    tool.fails(1, "serve --listen 127.0.0.1:0 --alert-webhook nowhere", "", "must be an http");
    tool.fails(2, "serve --timeout 0s", "", "such as 500ms");
    tool.fails(2, "serve --rate-limit 0", "", "--rate-limit");
    assert!(!tool.vault().exists());
    assert!(tool.ok("serve --help").contains("[default: 127.0.0.1:"));
}
