//! `restore` beside trades and purchases, `rollback`, and removing many keys.

use playervault::Role;
use serde_json::{Value, json};

use crate::game::{Game, earn};
use crate::sandbox::{Sandbox, column, records, undo};

fn coins(tool: &Sandbox) -> Value {
    tool.json("export Players").iter().map(|record| record["value"]["coins"].clone()).collect()
}

fn partners_go_back_together(tool: &Sandbox) {
    let game = Game::start(tool.vault(), Role::Any);
    let [ada, bob, cyd] = [1, 2, 3].map(|id| game.join(id));
    [&ada, &bob, &cyd].into_iter().for_each(|session| _ = earn(session, 10));
    game.pay(&ada, &bob, 4);
    game.pay(&bob, &cyd, 14);
    let trades = tool.json("trades Players User_2");
    assert_eq!(column(&trades, "version"), json!([3, 2]));
    assert_eq!(trades[1]["partners"][0]["key"], "User_1");
    assert_eq!(trades[1]["id"], tool.json("trades Players User_1")[0]["id"]);

    let restore = "restore Players User_1 --version 1";
    for line in [restore, &format!("{restore} --path coins"), &format!("{restore} --dry-run")] {
        tool.fails(1, line, "", "key \"User_2\"");
    }
    tool.fails(1, &format!("{restore} --with-partners"), "", "--yes");
    let preview = &tool.json(&format!("{restore} --with-partners --dry-run"))[0];
    assert_eq!(preview["changes"], json!([{"path": "coins", "old": 6, "new": 10}]));
    assert_eq!(column(preview["partners"].as_array().unwrap(), "key"), json!(["User_2", "User_3"]));
    assert!(!ada.has_ended());

    let done = tool.run(0, &format!("{restore} --with-partners --yes"), "");
    assert_eq!(coins(tool), json!([10, 10, 10]));
    tool.ok(&format!("{} --yes", undo(&done)));
    assert_eq!(coins(tool), json!([6, 0, 24]));
    let done = tool.run(0, &format!("{restore} --alone"), "");
    assert_eq!(coins(tool), json!([10, 0, 24]));
    tool.ok(undo(&done));
    assert_eq!(coins(tool), json!([6, 0, 24]));
    game.stop();
}

#[test]
fn partners_go_back_together_in_a_directory() {
    partners_go_back_together(&Sandbox::new());
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn partners_go_back_together_in_postgres() {
    let mut tool = Sandbox::new();
    tool.use_vault(crate::postgres::fresh_url());
    partners_go_back_together(&tool);
}

// Scenario 19.
#[test]
fn one_path_is_restored_and_later_purchases_are_listed_to_choose_from() {
    let tool = Sandbox::new();
    let game = Game::start(tool.vault(), Role::Any);
    let ada = game.join(1);
    earn(&ada, 10);
    ["order-1", "order-2"].into_iter().for_each(|order| game.buy(order));
    ada.set("level", 7).unwrap();

    let restore = "restore Players User_1 --version 1 --path coins";
    assert_eq!(
        tool.json(&format!("{restore} --dry-run"))[0]["deliveries"],
        json!(["order-1", "order-2"])
    );
    tool.fails(3, &format!("{restore} --redeliver order-3"), "", "order-3");
    let said = tool.run(0, &format!("{restore} --redeliver order-2"), "").err;
    assert!(said.contains("--redeliver ID:\n  purchase \"order-1\""), "{said}");
    ada.leave().wait().unwrap();
    assert_eq!(game.join(1).get("").unwrap(), Some(json!({"coins": 110, "level": 7})));

    tool.ok("restore Players User_1 --version 1 --no-redeliver");
    assert_eq!(earn(&game.join(1), 0), 10);
    game.stop();
}

#[test]
fn a_killed_rollback_keeps_its_keys_closed_until_it_is_run_again() {
    const KEYS: u64 = 5000;
    let tool = Sandbox::new();
    tool.run(0, "import Players - --yes", records(KEYS, &json!({"coins": 1})));
    let rollback = format!("rollback Players --at {}", tool.now());
    tool.run(0, "import Players - --yes --overwrite", records(KEYS + 1, &json!({"coins": 2})));
    tool.fails(1, &rollback, "", "5000 keys restored, 1 removed");

    let game = Game::start(tool.vault(), Role::Any);
    let has_begun = || game.players.store().info("User_1").wait().unwrap().unwrap().version() == 3;
    tool.kill(&format!("{rollback} --yes"), has_begun);
    game.stop();
    tool.fails(1, "set Players User_1 -", "{}", "run it again");
    assert!(tool.run(0, "locks", "").err.contains("a rollback of store \"Players\""));

    let done = tool.run(0, &format!("{rollback} --yes"), "");
    assert_eq!(coins(&tool), json!(vec![1; KEYS as usize]));
    tool.ok(&format!("{} --yes", undo(&done)));
    assert_eq!(coins(&tool), json!(vec![2; KEYS as usize + 1]));
}

#[test]
fn a_prefix_or_a_store_is_removed_only_when_confirmed_and_comes_back() {
    let tool = Sandbox::new();
    tool.run(0, "import Players - --yes", records(12, &json!({"coins": 1})));
    for (command, left) in [("remove Players --prefix User_1", 8), ("delete-store Players", 0)] {
        tool.fails(1, command, "", "--yes");
        assert_eq!(tool.json(&format!("{command} --dry-run"))[0]["removed"], 12 - left);
        let done = tool.run(0, &format!("{command} --yes"), "");
        assert_eq!(tool.json("keys Players").len(), left);
        tool.ok(&format!("{} --yes", undo(&done)));
        assert_eq!(coins(&tool), json!(vec![1; 12]));
    }
    tool.fails(3, "undelete-store Players", "", "30 days");
    tool.fails(3, "rollback Player --at '1h ago' --yes", "", "no store");
    tool.fails(2, "rollback --prefix User_ --at '1h ago' --yes", "", "STORE");
}
