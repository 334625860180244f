use playervault::admin::{Erasure, StoreKind, Template};
use playervault::{Draft, Paging, Player, Retention, ScoreOrder};

use super::{assert_clean, erase, erasure};
use crate::support::*;

const NEIGHBOURS: [u64; 4] = [1, 112, 123, 2];

#[apply(on_every_backend)]
fn players_need_no_template_however_their_keys_came_about() {
    let server = Server::start();
    let store = server.players.store().clone();
    for id in NEIGHBOURS.into_iter().chain([12]) {
        for player in [Player::from(id), Player::with_slot(id, "Mage")] {
            server.join(&player).leave().done();
            store.pin(&player.key(), 1).done();
        }
        store.set(&format!("User_{id}/Profile/Gone"), &0).done();
        store.remove(&format!("User_{id}/Profile/Gone")).done();
        server.store.set(&format!("User_{id}"), &id).done();
    }
    let planned = erasure(&server, 12).preview().unwrap();
    let before = erasure(&server, 12).check().unwrap();
    assert!(!before.is_clean() && before.traces.len() >= 4, "{before:?}");

    assert_eq!(erase(&server, 12), planned);
    let keys = planned.keys.iter().map(|it| format!("{} {}", it.name.store, it.name.key));
    let own = ["User_12", "User_12/Profile/Gone", "User_12/Profile/Mage"];
    assert!(
        keys.eq(own.iter().map(|key| format!("PlayerData {key}")).chain(["Things User_12".into()]))
    );
    assert!(own.iter().all(|key| history(&store, key).is_empty()));
    assert!(NEIGHBOURS.iter().all(|id| erasure(&server, *id).preview().unwrap().keys.len() == 4));
    assert!(erase(&server, 12).is_empty());
}

#[apply(on_every_backend)]
fn templates_reach_keys_prefixes_scopes_and_stores_of_every_kind() {
    let server = Server::start();
    let vault = &server.vault;
    let shapes = [
        Template::key("Things", "{UserId}"),
        Template::prefix("Things", "Pet_{UserId}/").in_scope("eu"),
        Template::store("Things").in_scope("u{UserId}"),
        Template::store("Plot_{UserId}"),
    ];
    for kind in [StoreKind::Data, StoreKind::Ordered, StoreKind::Temporary] {
        shapes
            .iter()
            .for_each(|shape| assert!(vault.add_template(shape.clone().of_kind(kind)).done()));
    }
    let places = |id: u64| {
        [
            ("Things".into(), "global".into(), format!("{id}")),
            ("Things".into(), "eu".into(), format!("Pet_{id}/cat")),
            ("Things".into(), format!("u{id}"), "a".into()),
            (format!("Plot_{id}"), String::from("eu"), "a".into()),
        ]
    };
    for (store, scope, key) in NEIGHBOURS.into_iter().chain([12]).flat_map(places) {
        let data = vault.store(&store).unwrap().in_scope(&scope).unwrap();
        data.set(&key, &1).done();
        data.set_retention(Retention::everything()).done();
        let ordered = vault.ordered_store(&store).unwrap().in_scope(&scope).unwrap();
        (1..3).for_each(|score| ordered.set(&key, score).done());
        vault.temporary_store(&store).unwrap().in_scope(&scope).unwrap().set(&key, &1, HOUR).done();
    }

    // Another server knows the templates from the vault alone.
    let erased = erase(&server.neighbour(), 12);
    assert_eq!(erased.keys.len(), 12);
    assert!(erased.keys.iter().all(|it| it.to_string().contains("12")));
    assert!(NEIGHBOURS.iter().all(|id| erasure(&server, *id).preview().unwrap().keys.len() == 12));
    let rows = |store: &str, scope| {
        let ordered = vault.ordered_store(store).unwrap().in_scope(scope).unwrap();
        ordered.list(ScoreOrder::HighestFirst, .., Paging::default()).done().items.len()
    };
    let ranked = [("Things", "global"), ("Things", "eu"), ("Things", "u12"), ("Plot_12", "eu")];
    assert_eq!(ranked.map(|(store, scope)| rows(store, scope)), [4, 4, 0, 0]);
    let stores = vault.list_stores("Plot_12", Paging::default()).done().items;
    assert_eq!(Vec::from_iter(stores.iter().map(|store| &store.name)), ["Plot_123"]);
    assert_eq!(vault.store("Plot_12").unwrap().retention().done(), Retention::default());
}

#[test]
fn a_template_that_could_reach_another_user_is_refused() {
    let vault = &Server::start().vault;
    for (template, cause) in [
        (Template::key("Things", "Bank_{userid}"), "no {UserId}"),
        (Template::store("Things"), "no {UserId}"),
        (Template::prefix("Things", "Pet_{UserId}"), "separator"),
        (Template::prefix("Things", "Pet_{UserId}a"), "separator"),
        (Template::key("Things", "{UserId}3"), "digit"),
        (Template::key("Things", "{UserId}{UserId}"), "digit"),
        (Template::store("Plot1{UserId}"), "digit"),
        (Template::key("Plot_{UserId}", ""), "empty"),
        (Template::store("\u{1}{UserId}"), "control"),
    ] {
        assert_error(vault.add_template(template).failure(), ErrorKind::InvalidInput, cause);
    }
    assert_eq!(vault.templates().done(), []);
}

#[test]
fn an_id_cannot_spell_other_peoples_keys() {
    let server = Server::start();
    let vault = &server.vault;
    for id in ["", "1/Profile", "1\0"] {
        assert_eq!(Erasure::of(vault, [id]).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    vault.add_template(Template::store("Things").in_scope("{UserId}")).done();
    vault.add_template(Template::prefix("Things", "Pet_{UserId}_")).done();
    server.store.set("Pet_a_b_c", &1).done();
    assert!(Erasure::of(vault, ["global"]).unwrap().run().unwrap().is_empty());
    assert_error(
        Erasure::of(vault, ["a_b"]).unwrap().run().unwrap_err(),
        ErrorKind::InvalidInput,
        "'_'",
    );
    assert_eq!(server.number("Pet_a_b_c"), Some(1));
}

#[apply(on_every_backend)]
fn several_users_go_in_one_run_and_a_shared_record_is_only_reported() {
    let server = Server::start();
    (1..=3).for_each(|id| server.join(id).leave().done());
    for (key, ids) in [("wolves", [2, 3]), ("bears", [3, 12])] {
        server.store.write(key, Draft::new(document(json!(7))).user_ids(ids)).done();
    }
    let erased = Erasure::of(&server.vault, [1, 2]).unwrap().run().unwrap();
    assert_eq!(erased.keys.len(), 2);
    assert_eq!(Vec::from_iter(erased.shared.iter().map(|it| &it.name.key)), ["wolves"]);
    assert_eq!(server.number("wolves"), Some(7));
    [1, 2].into_iter().for_each(|id| assert_clean(&server, id));
    assert!(!erasure(&server, 3).check().unwrap().is_clean());
}

#[test]
fn keys_that_only_look_like_the_users_in_the_index_hold_no_erasure_up() {
    let server = Server::start();
    let boards =
        Vec::from_iter((0..200).map(|n| server.vault.ordered_store(&format!("{n}")).unwrap()));
    let scores = Vec::from_iter(boards.iter().map(|board| board.set("User_12", 1)));
    let saves = Vec::from_iter((100..300).map(|id| server.store.set(&format!("User_{id}"), &1)));
    scores.into_iter().for_each(Finish::done);
    saves.into_iter().for_each(|save| _ = save.done());
    assert!(Erasure::of(&server.vault, 1..30).unwrap().run().unwrap().is_empty());
    assert_eq!(boards[100].get("User_12").done(), Some(1));
}
