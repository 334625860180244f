//! The tool beside a game server that has players.

use std::io::{self, Read};
use std::process::Stdio;

use playervault::Role;
use serde_json::json;

use crate::game::{Game, earn};
use crate::sandbox::{Sandbox, column};

fn every_command_works_beside_a_game(tool: &Sandbox) {
    let game = Game::start(tool.vault(), Role::Any);
    let ada = game.join(1);
    earn(&ada, 5);
    let first = tool.json("history Players User_1")[0]["version"].clone();
    earn(&ada, 2);

    assert_eq!(column(&tool.json("stores"), "store"), json!(["Players"]));
    assert_eq!(tool.ok("keys Players"), "User_1\n");
    assert_eq!(tool.ok("get Players User_1 --path coins"), "7\n");
    let changes = tool.json(&format!("diff Players User_1 {first}"));
    assert_eq!(changes, [json!({"path": "coins", "old": 5, "new": 7})]);
    assert_eq!(tool.json("export Players")[0]["value"]["coins"], 7);
    tool.ok(&format!("pin Players User_1 {first}"));
    tool.ok(&format!("unpin Players User_1 {first}"));

    let record = r#"{"key":"User_1","value":{}}"#;
    for (line, input) in [
        ("set Players User_1 -", "{}"),
        ("remove Players User_1", ""),
        ("import Players - --overwrite --yes", record),
    ] {
        let err = tool.run(1, line, input).err;
        let parts = ["User_1", "locked by a session of \"eu-1\"", "`set --path`"];
        assert!(parts.iter().all(|part| err.contains(part)), "{line}: {err}");
    }

    tool.set("Players User_2", r#"{"coins": 20}"#);
    tool.run(0, "set Players User_2 - --path coins", "21");
    tool.ok("remove Players User_2");
    tool.ok("restore Players User_2 --version 2");
    tool.run(0, "import Players - --yes", r#"{"key":"User_3","value":{"coins":30}}"#);
    assert_eq!([2, 3].map(|id| earn(&game.join(id), 0)), [21, 30]);

    tool.ok("compact");
    assert_eq!(tool.json("verify")[0]["keys"], 3);
    for command in ["backup", "salvage", "copy"] {
        assert_eq!(tool.json(&format!("{command} by-{command}"))[0]["sound"], true);
        assert_eq!(
            tool.ok(&format!("--vault by-{command} get Players User_1 --path coins")),
            "7\n"
        );
    }

    assert_eq!(earn(&ada, 1), 8);
    ada.leave().wait().unwrap();
    tool.ok(&format!("restore Players User_1 --version {first}"));
    assert_eq!(earn(&game.join(1), 0), 5);
    game.stop();
}

#[test]
fn in_a_directory() {
    every_command_works_beside_a_game(&Sandbox::new());
}

#[test]
fn in_a_directory_with_a_long_path() {
    let mut tool = Sandbox::new();
    let long = tool.path(&format!("{}/{}", "a".repeat(120), "b".repeat(120)));
    tool.use_vault(long);
    every_command_works_beside_a_game(&tool);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn in_postgres() {
    let mut tool = Sandbox::new();
    tool.use_vault(crate::postgres::fresh_url());
    every_command_works_beside_a_game(&tool);
}

#[test]
fn a_game_starts_while_a_command_owns_the_directory_and_outlives_it() {
    for is_killed in [false, true] {
        let tool = Sandbox::new();
        // More than a pipe holds, so the export stays until it is read.
        tool.set("Big k", &json!("x".repeat(1 << 20)).to_string());
        let mut export = tool.command("export Big").stdout(Stdio::piped()).spawn().unwrap();
        let mut records = export.stdout.take().unwrap();
        records.read_exact(&mut [0]).unwrap();

        let game = Game::start(tool.vault(), Role::Any);
        assert!(!game.vault.is_owner());
        let ada = game.join(1);
        game.buy("order-1");

        if is_killed {
            export.kill().unwrap();
        }
        io::copy(&mut records, &mut io::sink()).unwrap();
        assert_eq!(export.wait().unwrap().success(), !is_killed);

        assert_eq!(earn(&ada, 1), 101);
        assert!(game.vault.is_owner());
        assert_eq!(tool.ok("get Players User_1 --path coins"), "101\n");
        game.stop();
    }
}
