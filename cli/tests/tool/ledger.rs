//! `receipts`, `gift`, `refund`, `locks`, `unlock` and `completions`.

use playervault::Role;
use serde_json::json;

use crate::game::{Game, earn};
use crate::sandbox::{Sandbox, column};

#[test]
fn a_gift_and_a_refund_apply_once_and_are_listed_with_who_made_them() {
    let tool = Sandbox::new();
    let game = Game::start(tool.vault(), Role::Any);
    let ada = game.join(1);
    game.buy("order-1");
    let later = tool.now();
    for _ in 0..2 {
        assert_eq!(tool.ok("gift Players User_1 coins_100 --id sorry --reason outage"), "sorry\n");
        tool.ok("refund Players order-1 --reason chargeback");
    }
    tool.ok("gift Players 2 coins_100");
    tool.fails(3, "refund Players order-2", "", "--in-advance");
    tool.fails(3, "gift Player 1 coins_100", "", "no store");
    ada.leave().wait().unwrap();
    let ada = game.join(1);
    assert_eq!(earn(&ada, 0), 100);

    let listed = tool.json("receipts Players 1");
    assert_eq!(column(&listed, "kind"), json!(["purchase", "gift", "refund"]));
    assert_eq!(column(&listed, "reason"), json!([null, "outage", "chargeback"]));
    assert_eq!(column(&listed, "refunded"), json!([true, false, false]));
    assert!(listed[2]["actor"].is_string());
    let since = tool.json(&format!("receipts Players --since {later}"));
    assert_eq!(column(&since, "delivered"), json!([true, true, false]));
    assert_eq!(tool.json("receipts Players --id sorry"), [listed[1].clone()]);
    game.stop();
}

#[test]
fn a_lock_is_listed_and_its_holder_saves_before_it_goes() {
    let tool = Sandbox::new();
    let game = Game::start(tool.vault(), Role::Any);
    let ada = game.join(1);
    assert_eq!(column(&tool.json("locks"), "holder"), json!(["eu-1"]));
    ada.set("coins", 5).unwrap();
    assert_eq!(tool.json("unlock Players User_1"), [json!({"holder": "eu-1"})]);
    assert_eq!(
        (tool.json("locks Players").len(), tool.ok("get Players User_1 --path coins")),
        (0, "5\n".into())
    );
    tool.fails(3, "unlock Players User_2", "", "does not exist");
    game.stop();
}

#[test]
fn completions_need_no_vault() {
    let tool = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(tool.ok(&format!("completions {shell}")).contains("with-partners"));
    }
    assert!(!tool.vault().exists());
}
