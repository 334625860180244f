use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use serde_json::Value;

use crate::support::*;

#[derive(Serialize, Deserialize)]
struct Newer {
    coins: u64,
    gems: u64,
    options: Options,
    bag: BTreeMap<String, u32>,
}

#[derive(Serialize, Deserialize)]
struct Options {
    music: bool,
    volume: u8,
}

fn updated_server() -> Server {
    let options = Options { music: true, volume: 7 };
    let defaults = Newer { coins: 10, gems: 3, options, bag: [("stick".into(), 1)].into() };
    Server::start().playing(|game| game.defaults(defaults))
}

// Guards against saves from before an update lacking the fields that the update added.
#[apply(on_every_backend)]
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

#[apply(on_every_backend)]
fn new_and_removed_players_start_from_untouched_defaults() {
    let server = updated_server();
    let ada = server.join(ADA);
    ada.set(COINS, 99).unwrap();
    assert_eq!(coins(&server.join(2)), 10);
    ada.leave().done();
    server.players.store().remove(ADA_KEY).done();
    assert_eq!(coins(&server.join(ADA)), 10);
}

/// What a session makes of `stored`, under `defaults`.
fn loaded(defaults: impl Serialize + DeserializeOwned, stored: &Value) -> Value {
    let server = Server::start().playing(|game| game.defaults(defaults));
    server.players.store().set(ADA_KEY, stored).done();
    server.join(ADA).get("").unwrap().unwrap()
}

#[apply(on_every_backend)]
fn a_spent_item_stays_spent_in_a_skipped_field_or_a_flattened_map() {
    #[derive(Serialize, Deserialize)]
    struct Save {
        coins: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        items: Vec<u8>,
        #[serde(flatten)]
        tokens: BTreeMap<String, u8>,
    }
    let defaults = Save { coins: 5, items: vec![1], tokens: [("gold".into(), 1)].into() };
    assert_eq!(loaded(defaults, &json!({})), json!({"coins": 5}));
}

#[apply(on_every_backend)]
fn another_enum_variant_gets_no_fields_of_the_default_one() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "t", content = "c")]
    enum Place {
        Town { x: u8 },
        Offline,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Weapon {
        Sword { damage: u8 },
        Bow { range: u8 },
    }
    #[derive(Serialize, Deserialize)]
    struct Save {
        place: Place,
        weapon: Weapon,
        new: u8,
    }
    let defaults =
        || Save { place: Place::Town { x: 1 }, weapon: Weapon::Sword { damage: 1 }, new: 7 };
    let mut stored = json!({"place": {"t": "Offline"}, "weapon": {"range": 99}});
    let filled = loaded(defaults(), &stored);
    stored["new"] = json!(7);
    assert_eq!((&filled, &loaded(defaults(), &stored)), (&stored, &stored));
}

#[apply(on_every_backend)]
fn new_fields_arrive_inside_flattened_structs_and_over_serde_defaults() {
    #[derive(Serialize, Deserialize)]
    struct Stats {
        mana: u8,
        #[serde(default)]
        level: u8,
        #[serde(flatten)]
        options: Options,
    }
    #[derive(Serialize, Deserialize)]
    struct Save {
        stats: Stats,
    }
    let stats = Stats { mana: 3, level: 1, options: Options { music: true, volume: 7 } };
    let filled = json!({"stats": {"mana": 3, "level": 1, "music": false, "volume": 7}});
    assert_eq!(loaded(Save { stats }, &json!({"stats": {"music": false}})), filled);
}

#[apply(on_every_backend)]
fn untyped_defaults_fill_the_top_level_only() {
    let filled = loaded(json!({"coins": 5, "bag": {"stick": 1}}), &json!({"bag": {}}));
    assert_eq!(filled, json!({"coins": 5, "bag": {}}));
}

#[apply(on_every_backend)]
fn an_edit_of_the_records_own_id_keeps_its_unknown_fields() {
    #[derive(Serialize, Deserialize)]
    struct Known {
        id: u8,
    }
    let server = Server::start().playing(|game| game.defaults(Known { id: 0 }));
    server.players.store().set(ADA_KEY, &json!({"id": 0, "pets": ["cat"]})).done();
    let ada = server.join(ADA);
    ada.edit(|known: &mut Known| known.id = 7).unwrap();
    assert_eq!(ada.get("").unwrap(), Some(json!({"id": 7, "pets": ["cat"]})));
}
