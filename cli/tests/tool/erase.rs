//! `erase` and `templates`.

use playervault::admin::Erasure;
use playervault::{AdminNote, Document, Draft, Error, Receipt, Role};
use serde_json::json;

use crate::game::{COINS, Game, earn};
use crate::sandbox::{Sandbox, column};
use crate::vault_files::read_all;

/// Compression leaves these as they are, since nothing before them is like them.
const USER: u64 = 8_675_309_214;
const NAME: &str = "Zq7#vX2!pL9";
const ADDRESS: &str = "jW4$kM8%rB";

/// The files that hold the user's id, value or receipt.
fn holders(tool: &Sandbox) -> Vec<String> {
    let holds =
        |bytes: &[u8], text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    let mut files = read_all(&tool.vault());
    files.retain(|_, bytes| [&USER.to_string(), NAME, ADDRESS].iter().any(|it| holds(bytes, it)));
    files.into_keys().map(|path| path.display().to_string()).collect()
}

fn a_user_is_erased_beside_a_running_game(tool: &Sandbox, has_files: bool) {
    tool.set("Notes other", "1");
    tool.ok("templates add Wins --kind ordered --key {UserId}");
    tool.ok("templates add Plot_{UserId}");
    tool.set(&format!("Plot_{USER} house"), &format!("{NAME:?}"));
    let game = Game::start(tool.vault(), Role::Any);
    let (user, partner) = (game.join(USER), game.join(2));
    user.set("name", NAME).unwrap();
    let receipt = Receipt::new("order", USER, "coins_100");
    let receipt = receipt.with_payload(Document::encode(ADDRESS).unwrap());
    game.players.process_receipt(receipt.clone()).wait().unwrap();
    tool.ok("compact");
    let trade =
        game.players.trade([&user, &partner], |[a, b]| a.set(COINS, 1).and(b.set(COINS, 9)));
    trade.unwrap().wait().unwrap();
    game.vault.ordered_store("Wins").unwrap().set(&USER.to_string(), 3).wait().unwrap();
    tool.ok(&format!("pin Players User_{USER} 1"));

    let before = tool.run(1, &format!("erase {USER} --check"), "").out;
    assert!(before.contains("Trace: ") && before.contains("3 keys, 1 receipt"), "{before}");
    assert_eq!(holders(tool).len() >= 3, has_files);
    let erased = &tool.json(&format!("erase {USER} --yes --reason 'ticket 7'"))[0];
    assert_eq!(
        column(erased["keys"].as_array().unwrap(), "kind"),
        json!(["data", "data", "ordered"])
    );
    assert_eq!((&erased["locked"], &erased["receipts"]), (&json!(1), &json!(1)));

    assert_eq!(holders(tool), [""; 0]);
    assert!(user.set("name", NAME).is_err());
    assert!(game.players.process_receipt(receipt).wait().is_err());
    assert_eq!(earn(&partner, 1), 10);
    game.stop();
    assert_eq!(tool.json("trades Players User_2")[0]["partners"], json!([null]));
    assert_eq!(holders(tool), [""; 0]);
    assert_eq!(tool.json(&format!("erase {USER} --check"))[0]["clean"], true);
    assert_eq!(column(&tool.json("erase --log"), "reason"), json!(["ticket 7"]));
    tool.ok("verify");
}

#[test]
fn nothing_of_an_erased_user_is_in_any_file() {
    a_user_is_erased_beside_a_running_game(&Sandbox::new(), true);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn a_user_is_erased_in_postgres() {
    let mut tool = Sandbox::new();
    tool.use_vault(crate::postgres::fresh_url());
    a_user_is_erased_beside_a_running_game(&tool, false);
}

#[test]
fn it_shows_what_goes_and_does_nothing_unasked() {
    let tool = Sandbox::new();
    tool.fails(3, "erase 12 --yes", "", "does not exist");
    for key in ["User_12", "User_12/Profile/\u{1b}[2J\u{202e}", "User_123", "User_7"] {
        tool.set(&format!("Players {key}"), "1");
    }
    tool.open()
        .store("Guilds")
        .unwrap()
        .write("wolves", Draft::new(Document::encode(&1).unwrap()).user_ids([12]))
        .wait()
        .unwrap();

    let planned = tool.ok("erase 12 --dry-run");
    assert!(
        planned.contains("2 keys")
            && planned.contains("Shared, and left as it is: store \"Guilds\"")
    );
    assert!(
        !planned.contains(['\u{1b}', '\u{202e}']) && !planned.contains("User_123"),
        "{planned}"
    );
    tool.fails(1, "erase 12", "y\n", "add --yes");
    tool.fails(1, "erase 12/Profile --yes", "", "contains a /");
    tool.fails(2, "erase", "", "USER_ID");
    tool.fails(2, "erase 12 --check --dry-run", "", "cannot be used with");
    assert_eq!(tool.json("keys Players").len(), 4);

    assert!(tool.ok("erase 12 7 --yes").starts_with("Erased: 3 keys"));
    assert_eq!(tool.ok("keys Players --deleted"), "User_123\n");
    assert_eq!(tool.ok("get Guilds wolves"), "1\n");
    tool.fails(3, "history Players User_12", "", "does not exist");
    assert!(tool.ok("erase 12 --check").contains("wolves"));
}

#[test]
fn templates_are_added_listed_and_removed() {
    let tool = Sandbox::new();
    tool.set("Notes a", "1");
    let pets = "Pets --prefix Pet_{UserId}/ --scope eu --kind temporary";
    for template in [pets, pets, "Mail --scope u{UserId}"] {
        tool.ok(&format!("templates add {template} --yes"));
    }
    tool.fails(1, "templates add Pets --prefix Pet_{UserId}", "", "user 12 would match user 123");
    assert_eq!(
        tool.json("templates"),
        [
            json!({"kind": "data", "store": "Mail", "scope": "u{UserId}", "prefix": ""}),
            json!({"kind": "temporary", "store": "Pets", "scope": "eu", "prefix": "Pet_{UserId}/"}),
        ]
    );
    tool.ok(&format!("templates remove {pets}"));
    tool.fails(3, &format!("templates remove {pets}"), "", "no template");
    assert_eq!(tool.ok("templates list"), "store \"Mail\", scope \"u{UserId}\", every key\n");
}

#[test]
fn an_unfinished_batch_keeps_no_key_and_another_players_text_passes_for_none() {
    let tool = Sandbox::new();
    tool.set(&format!("P User_{USER}"), r#"{"coins": "many"}"#);
    tool.run(1, &format!("batch P --prefix User_{USER} --jq '.coins += 1' --yes"), "");
    tool.ok(&format!("erase {USER} --yes"));
    assert_eq!(holders(&tool), [""; 0]);
    tool.set("P User_2", &json!(format!("\u{12}P\0\0User_{USER}")).to_string());
    tool.ok(&format!("erase {USER} --check"));
}

#[test]
fn a_mistyped_id_and_keys_that_only_look_like_the_users_are_named() {
    let tool = Sandbox::new();
    for key in ["P User_5", "P User_5/Bank", "P User_5 --scope eu", "P User_55"] {
        tool.set(key, "1");
    }
    for id in ["5\r", "5 ", "5,2"] {
        tool.fails(2, &format!("erase '{id}' --yes"), "", "each by itself");
    }
    let found = &tool.json("erase User_5 05 --yes")[0];
    assert_eq!((found["keys"].as_array().unwrap().len(), &found["unknown"]), (1, &json!(["05"])));
    assert_eq!(column(found["lookalikes"].as_array().unwrap(), "scope"), json!(["global", "eu"]));
}

#[test]
fn an_unfinished_erasure_says_who_began_it_and_can_be_given_up() {
    let tool = Sandbox::new();
    tool.set("P User_5", "1");
    let note = AdminNote { actor: "ada".into(), reason: Some("ticket 88".into()) };
    let vault = tool.open();
    let erasure = Erasure::of(&vault, [5]).unwrap().as_admin(note).unwrap();
    erasure.with_step(|_| Err(Error::rejected("a bug"))).run().unwrap_err();
    tool.fails(1, "set P User_5 -", "2", r#"by "ada" for "ticket 88""#);
    assert_eq!(tool.json("erase --abandon --yes"), [json!({"users": 1})]);
    tool.set("P User_5", "2");
}
