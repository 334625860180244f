use std::time::Duration;

use playervault::{Retention, Role};
use serde_json::json;

use crate::game::{Game, earn};
use crate::sandbox::Sandbox;

fn policy() -> Retention {
    Retention::everything().keep_for(Duration::from_secs(12_345_678))
}

/// A vault with a purchase, history, a pin, a removed key and a policy.
fn played() -> Sandbox {
    let tool = Sandbox::new();
    let game = Game::start(tool.vault(), Role::Any);
    game.players.store().set_retention(policy()).wait().unwrap();
    let ada = game.join(1);
    earn(&ada, 5);
    game.buy("order-1");
    game.stop();
    tool.ok("pin Players User_1 1");
    tool.set("Guilds wolves --scope eu --reason founded", r#"["ada"]"#);
    tool.ok("remove Guilds wolves --scope eu");
    tool
}

/// Copies the vault to the first place, that to the second, and so on.
fn all_arrives(tool: &Sandbox, places: &[&str]) {
    let look = |vault: &str| {
        [
            "stores",
            "export Players",
            "history Players User_1",
            "get Players User_1 --version 1",
            "history Guilds wolves --scope eu",
            "get Guilds wolves --scope eu --version 1",
        ]
        .map(|line| tool.json(&format!("--vault {vault} {line}")))
    };
    let (original, mut from) = (look("saves"), "saves");
    for to in places {
        let printed = tool.run(0, &format!("--vault {from} copy {to}"), "");
        assert!(printed.out.starts_with("Copied and compared "), "{}", printed.out);
        assert!(printed.err.starts_with("To switch over"), "{}", printed.err);
        assert_eq!(look(to), original);
        from = to;
    }
    assert_eq!(look("saves"), original);

    for place in places {
        let game = match place.contains("://") {
            true => Game::start(place, Role::Any),
            false => Game::start(tool.path(place), Role::Any),
        };
        assert_eq!(game.players.store().retention().wait().unwrap(), policy());
        let ada = game.join(1);
        game.buy("order-1");
        assert_eq!(earn(&ada, 0), 105);
        game.buy("order-2");
        assert_eq!(earn(&ada, 0), 205);
        game.stop();
    }
}

#[test]
fn to_another_directory() {
    all_arrives(&played(), &["moved"]);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn to_postgres_and_back() {
    all_arrives(&played(), &[&crate::postgres::fresh_url(), "back"]);
}

#[test]
fn it_says_when_a_game_is_using_the_original() {
    let tool = played();
    assert_eq!(tool.json("copy quiet --yes")[0]["notes"], json!([]));
    let game = Game::start(tool.vault(), Role::Any);
    let _ada = game.join(1);
    assert!(tool.ok("copy busy").starts_with("Note: a game server is using the original"));
}

#[test]
fn a_directory_that_is_not_empty_is_refused() {
    let tool = played();
    tool.set("--vault other P k", "1");
    tool.write("taken/notes.txt", "mine");
    for target in ["other", "taken", "saves"] {
        tool.fails(1, &format!("copy {target}"), "", "not empty");
    }
    assert_eq!(tool.json("--vault other stores").len(), 1);
    assert_eq!(tool.path("taken").read_dir().unwrap().count(), 1);
    assert_eq!(tool.json("verify")[0]["keys"], 2);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn a_schema_with_data_is_refused() {
    let (tool, url) = (played(), crate::postgres::fresh_url());
    tool.set(&format!("--vault {url} P k"), "1");
    tool.fails(1, &format!("copy {url}"), "", "data in it already");
    tool.fails(1, &format!("--vault {url} copy {url}"), "", "data in it already");
    assert_eq!(tool.json(&format!("--vault {url} stores")).len(), 1);
}

#[test]
fn a_missing_or_damaged_original_makes_no_copy() {
    let tool = Sandbox::new();
    tool.fails(3, "copy new", "", "does not exist");
    tool.set("P k", "\"silver\"");
    tool.flip("pvlog", "silver");
    tool.fails(1, "copy new", "", "playervault --vault=saves salvage NEW_DIR");
    tool.run(3, "--vault new stores", "");
}
