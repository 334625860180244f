//! The routes behind the console. `.ci/console` tries its pages in a browser.

use playervault::Role;
use serde_json::{Value, json};

use super::running::*;
use crate::game::{Game, earn};
use crate::sandbox::{Sandbox, column};

const ADA: &str = "store=Players&key=User_1";

on_both_backends!(
    an_edit_reaches_a_player_who_is_online_unless_what_it_changes_has_moved_on,
    a_restore_has_the_tools_preview_and_is_refused_once_that_is_outdated
);

fn read(client: &Client, route: &str) -> Value {
    client.get(&format!("/console/api/{route}")).ok()
}

fn post(client: &Client, route: &str, mut body: Value) -> Answer {
    body["reason"] = "ticket 7".into();
    client.send("POST", &format!("/console/api/{route}"), body)
}

fn items(page: &Value, field: &str) -> Value {
    column(page["items"].as_array().unwrap(), field)
}

fn set(client: &Client, version: u64, path: &str, json: &str) -> Answer {
    let route = format!("record/edit?{ADA}&version={version}&path={path}");
    post(client, &route, json!({"step": {"set": json}}))
}

fn latest(client: &Client) -> u64 {
    read(client, &format!("record?{ADA}"))["latest"]["version"].as_u64().unwrap()
}

#[test]
fn every_route_needs_a_key_with_its_role_and_every_change_a_reason() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    tool.set("Players User_1", "{}");
    let clients = ["read", "write", "admin"].map(|role| serve.client(&tool, role));
    let reads = "caller overview stores keys search record record/tree record/json \
        record/purchases record/versions record/diff record/trades record/restore";
    let routes = [
        (0, "GET", reads),
        (1, "POST", "record/pin record/restore record/edit record/delete record/unlock"),
        (2, "POST", "stores/delete stores/undelete"),
    ];
    for (needed, method, routes) in routes {
        for route in routes.split(' ') {
            let path = format!("/console/api/{route}?{ADA}&version=1&from=1&to=1&seconds=9&text=1");
            let send = |client: &Client| client.send(method, &path, json!({"reason": " "}));
            send(&serve.with_key("")).refused(401, "x-api-key");
            for (role, client) in clients.iter().enumerate() {
                match method {
                    _ if role < needed => send(client).refused(403, "needs the role"),
                    "POST" => send(client).refused(400, "give a reason"),
                    _ => drop(send(client).ok()),
                }
            }
        }
    }
    assert_eq!(latest(&clients[0]), 1);
}

#[test]
fn an_edit_leaves_all_else_exact_and_does_not_hit_an_item_that_has_moved() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let staff = serve.client(&tool, "write");
    let odd = r#""id":18446744073709551615,"raw":{"$bytes":"AP8="},"7":1.0,"by":{"$map":[[7,"a"],["7","b"],[true,"c"]]}"#;
    tool.set(
        "Players User_1",
        &format!(r#"{{{odd},"bag":[{{"n":1,"is":"axe"}},{{"n":1,"is":"bow"}}]}}"#),
    );

    let top = read(&staff, &format!("record/tree?{ADA}&version=1"));
    assert_eq!(top["items"][0]["text"], "18446744073709551615");
    assert_eq!(items(&top, "kind"), json!(["number", "bytes", "number", "map", "array"]));
    let by = read(&staff, &format!("record/tree?{ADA}&version=1&path=by"));
    assert_eq!(items(&by, "label"), json!(["7", "\"7\"", "true"]));
    assert_eq!(items(&by, "path"), json!(["by/~i7", "by/~s7", null]));

    let whole = read(&staff, &format!("record/json?{ADA}&version=1"));
    set(&staff, 1, "", &whole.as_str().unwrap().replace("615", "614")).ok();
    post(&staff, &format!("record/edit?{ADA}&version=1&path=bag/0"), json!({"step": "remove"}))
        .ok();
    set(&staff, 2, "bag/0/n", "5").refused(409, "has changed since");
    set(&staff, 3, "id", "18446744073709551616").refused(400, "64 bits");
    let expected = format!(r#"{{{},"bag":[{{"n":1,"is":"bow"}}]}}"#, odd.replace("615", "614"));
    assert_eq!(tool.ok("--json get Players User_1").trim(), expected);
}

fn an_edit_reaches_a_player_who_is_online_unless_what_it_changes_has_moved_on(tool: &Sandbox) {
    let serve = Serve::start(tool, "");
    let (staff, game) = (serve.client(tool, "write"), Game::start(tool.vault(), Role::Any));
    let ada = game.join(1);
    earn(&ada, 5);
    let seen = latest(&staff);
    // Not even saved yet.
    ada.set("coins", 6).unwrap();

    set(&staff, seen, "coins", "50").refused(409, "has changed since");
    set(&staff, seen, "", r#"{"coins": 5, "muted": true}"#).ok();
    assert_eq!((ada.get("muted").unwrap(), ada.get("coins").unwrap()), (Some(true), Some(6)));
    let record = read(&staff, &format!("record?{ADA}"));
    assert_eq!(
        (&record["holder"], &record["latest"]["actor"]),
        (&json!("eu-1"), &json!("api-key:write"))
    );
    assert_eq!(record["latest"]["reason"], "ticket 7");

    let delete =
        |version| post(&staff, &format!("record/delete?{ADA}&version={version}"), json!({}));
    delete(latest(&staff)).refused(409, "locked");
    post(&staff, &format!("record/unlock?{ADA}"), json!({})).ok();
    delete(seen).refused(409, "has changed since");
    delete(latest(&staff)).ok();
    assert_eq!(tool.json("history Players User_1")[0]["causes"], json!(["remove", "admin"]));
}

fn a_restore_has_the_tools_preview_and_is_refused_once_that_is_outdated(tool: &Sandbox) {
    let serve = Serve::start(tool, "");
    let (staff, game) = (serve.client(tool, "write"), Game::start(tool.vault(), Role::Any));
    let (ada, bob) = (game.join(1), game.join(2));
    earn(&ada, 5);
    earn(&bob, 1);
    let good = latest(&staff);
    game.pay(&ada, &bob, 2);
    game.buy("order-1");
    let trades = read(&staff, &format!("record/trades?{ADA}"));
    assert_eq!(trades["items"], json!(tool.json("trades Players User_1")));

    let route = format!("record/restore?{ADA}&version={good}");
    staff.get(&format!("/console/api/{route}")).refused(422, "User_2");
    let route = format!("{route}&partners=include&no_redeliver=true");
    let preview = read(&staff, &route);
    let dry_run = "--with-partners --no-redeliver --dry-run";
    let dry_run = tool.ok(&format!("restore Players User_1 --version {good} {dry_run}"));
    let effects = preview["side_effects"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let effects = Vec::from_iter(effects).join("\n");
    assert!(dry_run.starts_with(&format!("~ coins: 103 -> 5\n{effects}\nDelivered")), "{dry_run}");
    assert_eq!(preview["changes"]["items"], json!([{"path": "coins", "old": "103", "new": "5"}]));

    game.buy("order-2");
    post(&staff, &route, json!({"seen": preview["seen"]})).refused(409, "since the preview");
    let seen = read(&staff, &route)["seen"].clone();
    earn(&ada, 1);
    post(&staff, &route, json!({"seen": seen})).ok();
    let coins = [1, 2].map(|id| tool.ok(&format!("get Players User_{id} --path coins")));
    assert_eq!(coins, ["5\n", "1\n"]);
}

#[test]
fn long_json_has_a_line_for_each_item_and_is_the_same_value() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let value = json!({"bag": vec![json!({"name": "  a\n}", "runes": [1, {}]}); 1000]});
    tool.set("Players User_1", &value.to_string());
    let text = read(&serve.client(&tool, "read"), &format!("record/json?{ADA}&version=1"));
    let text = text.as_str().unwrap();
    assert_eq!((text.lines().count(), serde_json::from_str(text).ok()), (1004, Some(value)));
}

#[test]
fn purchases_come_newest_first_and_the_timeline_can_leave_autosaves_out() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let (staff, game) = (serve.client(&tool, "read"), Game::start(tool.vault(), Role::Any));
    let ada = game.join(1);
    game.buy("order-1");
    game.buy("order-2");
    let purchases =
        |from| items(&read(&staff, &format!("record/purchases?{ADA}&cursor={from}")), "id");
    assert_eq!(
        [purchases(""), purchases("1")],
        [json!(["order-2", "order-1"]), json!(["order-1"])]
    );

    let bought = latest(&staff);
    ada.set("coins", 1).unwrap();
    eventually("an autosave", || latest(&staff) > bought);
    let versions = read(&staff, &format!("record/versions?{ADA}&no_autosaves=true"));
    assert_eq!(versions["items"][0]["version"], bought);
}

#[test]
fn a_search_gives_the_users_records_before_keys_that_only_start_so() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let staff = serve.client(&tool, "read");
    for target in ["A 7-day-event", "A User_70", "B User_7", "B User_7/Profile/Mage"] {
        tool.set(target, "1");
    }
    let found = |text| items(&read(&staff, &format!("search?text={text}")), "key");
    assert_eq!(found("7"), json!(["User_7", "User_7/Profile/Mage", "7-day-event"]));
    assert_eq!(found("User_7"), json!(["User_7", "User_7/Profile/Mage", "User_70"]));
}

#[test]
fn a_vault_that_has_a_key_gets_no_link_and_the_pages_are_confined() {
    let tool = Sandbox::new();
    tool.ok("api-key create first --role read");
    let serve = Serve::start(&tool, "");
    let stranger = serve.with_key("");
    let guess = [("x-first-link", "pv_guess")];
    stranger.send_with("POST", "/console/api/first-link", &guess, "").refused(401, "sign in with");
    let page = stranger.get("/");
    assert!(page.text.contains("js/main.js"), "{page:?}");
    assert!(page.header("content-security-policy").contains("frame-ancestors 'none'"));
    let log = serve.stop_by("TERM");
    assert!(log.contains("the console is at http://") && !log.contains("#first"), "{log}");
}

#[test]
fn the_first_link_ends_when_a_key_is_made() {
    let tool = Sandbox::new();
    let mut serve = Serve::start(&tool, "");
    let line = serve.wait_for_log("#first=");
    tool.ok("api-key create first --role read");
    let token = [("x-first-link", line.split_once("#first=").unwrap().1)];
    let answer = serve.with_key("").send_with("POST", "/console/api/first-link", &token, "");
    answer.refused(401, "has an API key by now");
    assert_eq!(tool.json("api-key list").len(), 1);
}

#[test]
fn a_field_is_added_beside_one_that_keeps_changing_but_not_to_what_has_gone() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let (staff, game) = (serve.client(&tool, "write"), Game::start(tool.vault(), Role::Any));
    let ada = game.join(1);
    let pet = json!({"age": 0, "kind": "dog"});
    ada.set("pets", json!({"rex": pet, "tom": pet, "new": {}})).unwrap();
    ada.save().wait().unwrap();
    let seen = latest(&staff);

    std::thread::scope(|scope| {
        let edit = scope.spawn(|| set(&staff, seen, "pets/tom/name", "\"Tom\"").ok());
        for age in (1u64..).take_while(|_| !edit.is_finished()) {
            ada.set("pets/tom/age", age).unwrap();
            std::thread::yield_now();
        }
    });
    assert_eq!(ada.get::<String>("pets/tom/name").unwrap().unwrap(), "Tom");

    // Not even saved yet.
    ada.set("pets", json!({"new": {}})).unwrap();
    set(&staff, seen, "pets/rex/name", "\"Rex\"").refused(409, "has been removed");
    ada.set("pets", json!({})).unwrap();
    set(&staff, seen, "pets/new/name", "\"New\"").refused(409, "has been removed");
    assert_eq!(ada.get("pets").unwrap(), Some(json!({})));
    ada.leave().wait().unwrap();
    set(&staff, seen, "pets/rex/name", "\"Rex\"").refused(409, "has been removed");
}

#[test]
fn a_part_is_not_restored_into_what_has_moved_or_gone_since_the_preview() {
    let tool = Sandbox::new();
    let serve = Serve::start(&tool, "");
    let (staff, game) = (serve.client(&tool, "write"), Game::start(tool.vault(), Role::Any));
    let ada = game.join(1);
    let [good, seen] = [9, 1].map(|n| {
        ada.set("bag", json!([{"is": "axe", "n": n}, {"is": "bow", "n": 1}])).unwrap();
        ada.set("pets", json!({"rex": {"age": n}})).unwrap();
        ada.save().wait().unwrap();
        latest(&staff)
    });
    let restore = |path, seen| {
        let route = format!("record/restore?{ADA}&version={good}&path={path}");
        post(&staff, &route, json!({"seen": seen}))
    };
    let (bow, axe) = (json!({"is": "bow", "n": 1}), json!({"is": "axe", "n": 1}));
    ada.set("bag", json!([bow, axe])).unwrap();
    restore("bag/0/n", seen).refused(409, "has changed since");
    ada.set("pets", json!({})).unwrap();
    restore("pets/rex/age", seen).refused(409, "has been removed");

    ada.set("bag", json!([axe])).unwrap();
    ada.set("pets", json!({"rex": {"age": 2}})).unwrap();
    ada.save().wait().unwrap();
    restore("bag/0/n", seen).ok();
    restore("pets/rex/age", latest(&staff)).ok();
    assert_eq!(ada.get("bag").unwrap(), Some(json!([{"is": "axe", "n": 9}])));
    assert_eq!(ada.get("pets/rex/age").unwrap(), Some(9));
}

#[test]
fn only_a_store_that_exists_is_deleted_and_the_log_says_by_whom() {
    let tool = Sandbox::new();
    let mut serve = Serve::start(&tool, "");
    tool.set("P k", "1");
    let admin = serve.client(&tool, "admin");
    post(&admin, "stores/delete?store=Typo", json!({})).refused(404, "no store");
    tool.set("Typo k", "1");
    for verb in ["delete", "undelete"] {
        assert_eq!(post(&admin, &format!("stores/{verb}?store=P"), json!({})).ok()["keys"], 1);
        let line = serve.wait_for_log(&format!("asked to {verb} store \"P\""));
        assert!(line.contains("api-key:admin") && line.contains("ticket 7"), "{line}");
    }
}
