use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};

use playervault::Role;
use serde_json::{Value, json};

use crate::game::{Game, earn};
use crate::sandbox::Sandbox;

/// A running `serve`. Dropping it kills it.
struct Serve {
    child: Child,
    ready: String,
    log: BufReader<ChildStderr>,
}

impl Serve {
    fn start(tool: &Sandbox, line: &str) -> Self {
        let mut command = tool.command(line);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut ready).unwrap();
        Self { log: BufReader::new(child.stderr.take().unwrap()), child, ready }
    }

    fn wait_for_log(&mut self, text: &str) {
        assert!((&mut self.log).lines().any(|line| line.unwrap().contains(text)), "no {text:?}");
    }

    /// Returns the rest of the log.
    fn stop_by(mut self, signal: &str) -> String {
        let id = self.child.id().to_string();
        let kill = Command::new("sh").args(["-c", "kill -s $0 $1", signal, &id]).status();
        assert!(kill.unwrap().success());
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn it_creates_the_vault_and_closes_it_on_a_signal() {
    for signal in ["INT", "TERM"] {
        let tool = Sandbox::new();
        let serve = Serve::start(&tool, "serve --json");
        let ready: Value = serde_json::from_str(&serve.ready).unwrap();
        assert_eq!(ready, json!({"ready": true, "vault": "saves", "role": "owner"}));
        tool.set("P k", "1");
        assert!(serve.stop_by(signal).ends_with("note: shutting down\n"));
        assert!(!tool.path("saves/playervault.sock").exists());
        assert_eq!(tool.json("verify")[0]["notes"], json!([]));
    }
}

#[test]
fn a_session_goes_on_while_it_is_killed_or_stopped_and_started_again() {
    let tool = Sandbox::new();
    let mut serve = Serve::start(&tool, "serve");
    let game = Game::start(tool.vault(), Role::Client);
    let ada = game.join(1);
    for round in 1..=4 {
        game.buy(&format!("order-{round}"));
        match round % 2 {
            0 => drop(serve.stop_by("TERM")),
            _ => drop(serve),
        }
        serve = Serve::start(&tool, "serve");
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
    let mut serve = Serve::start(&tool, "serve");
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
    assert!(Serve::start(&tool, "serve").stop_by("TERM").contains(&format!("Z {warning}")));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn in_postgres_it_only_stays_open() {
    let mut tool = Sandbox::new();
    tool.use_vault(crate::postgres::fresh_url());
    tool.fails(3, "stores", "", "no vault");
    let serve = Serve::start(&tool, "serve");
    assert!(
        serve.ready.starts_with("Ready: running retention on \"postgres://"),
        "{}",
        serve.ready
    );
    assert!(tool.json("stores").is_empty());
    let printed = serve.ready.clone() + &serve.stop_by("TERM");
    assert!(!printed.contains(&crate::postgres::password()), "{printed}");
}
