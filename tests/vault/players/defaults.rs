use std::collections::BTreeMap;

use serde::Serialize;

use crate::support::*;

#[derive(Serialize)]
struct Newer {
    coins: u64,
    gems: u64,
    options: Options,
    bag: BTreeMap<&'static str, u32>,
}

#[derive(Serialize)]
struct Options {
    music: bool,
    volume: u8,
}

fn updated_server() -> Server {
    let options = Options { music: true, volume: 7 };
    let defaults = Newer { coins: 10, gems: 3, options, bag: [("stick", 1)].into() };
    Server::start().playing(|game| game.defaults(defaults))
}

// Guards against saves from before an update lacking the fields that the update added.
#[test]
fn an_old_save_gains_new_fields_but_not_the_starter_items_it_has_spent() {
    let server = updated_server();
    let old = json!({"coins": 0, "options": {"music": false}, "bag": {}, "retired": 1});
    server.players.store().set(ADA_KEY, &old).done();
    let filled = json!({
        "coins": 0, "gems": 3, "options": {"music": false, "volume": 7}, "bag": {}, "retired": 1,
    });
    let ada = server.join(ADA);
    assert_eq!(ada.get("").unwrap().as_ref(), Some(&filled));
    ada.leave().done();
    assert_eq!(server.players.store().get(ADA_KEY).done(), Some(filled));
}

#[test]
fn new_and_removed_players_start_from_untouched_defaults() {
    let server = updated_server();
    let ada = server.join(ADA);
    ada.set(COINS, 99).unwrap();
    assert_eq!(coins(&server.join(2)), 10);
    ada.leave().done();
    server.players.store().remove(ADA_KEY).done();
    assert_eq!(coins(&server.join(ADA)), 10);
}
