use std::fs::File;
use std::time::Duration;

use playervault::testing::{Fault, FaultyBackend, Requests};
use playervault::{Field, Players, Receipt, Vault};
use serde_json::json;

use crate::sandbox::Sandbox;

const COINS: Field<u64> = Field::new("coins");

fn players(vault: &Vault) -> Players {
    Players::builder(vault, "Players")
        .defaults(json!({"coins": 0}))
        .product("coins_100", |tx, _| tx.update(COINS, |coins| coins + 100))
        .build()
        .unwrap()
}

/// Storage fails after a purchase is recorded and before its goods are saved.
fn play_until_storage_fails(tool: &Sandbox, receipt: &Receipt) {
    let backend = FaultyBackend::open(tool.path("saves")).unwrap();
    let vault = Vault::builder().open_on(&backend).unwrap();
    let players = players(&vault);
    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    ada.set(COINS, 5).unwrap();
    ada.save().wait().unwrap();

    let outage = backend.inject(Fault::fail_before(Requests::Writes).on_key("User_1"));
    drop(players.process_receipt(receipt.clone()));
    assert!(outage.wait_for_hits(1));
    ada.update(COINS, |coins| coins + 2).unwrap();

    let error = vault.shutdown(Duration::ZERO).wait().unwrap_err();
    assert_eq!(error.unsaved()[0].delivered, ["order-1"]);
    error.write_unsaved("Players", File::create(tool.path("unsaved.jsonl")).unwrap()).unwrap();
}

#[test]
fn a_purchase_in_imported_unsaved_data_is_not_delivered_again() {
    let tool = Sandbox::new();
    let receipt = Receipt::new("order-1", 1, "coins_100");
    play_until_storage_fails(&tool, &receipt);
    let mut expected = tool.json("export Players");
    assert_eq!(expected[0]["value"]["coins"], 5);

    tool.fails(1, "import Guilds unsaved.jsonl --yes", "", "belongs in store \"Players\"");
    tool.ok("import Players unsaved.jsonl --yes --overwrite");
    expected[0]["value"]["coins"] = 107.into();
    assert_eq!(tool.json("export Players"), expected);

    let players = players(&tool.open());
    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    players.process_receipt(receipt).wait().unwrap();
    assert_eq!(ada.get(COINS).unwrap(), Some(107));
}

#[test]
fn a_dry_run_says_that_later_progress_would_be_replaced() {
    let tool = Sandbox::new();
    play_until_storage_fails(&tool, &Receipt::new("order-1", 1, "coins_100"));
    players(&tool.open()).store().set("User_1", &json!({"coins": 6})).wait().unwrap();
    let output =
        tool.command("import Players unsaved.jsonl --overwrite --dry-run").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("saved again since"), "{output:?}");
}
