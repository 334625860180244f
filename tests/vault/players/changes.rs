use playervault::Path;

use crate::support::*;

#[apply(on_every_backend)]
fn values_are_set_read_updated_and_removed_by_path_or_field() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.set("pets/cat/age", 3).unwrap();
    ada.set(Path::root().key("pets").key("AC/DC"), "parrot").unwrap();
    ada.push(ITEMS, "sword".into()).unwrap();
    ada.push(ITEMS, "shield".into()).unwrap();
    assert_eq!(ada.update(COINS, |coins| coins + 5), Ok(5));
    assert_eq!(ada.update("muted", |_: Option<bool>| Some(false)), Ok(Some(false)));
    assert_eq!((ada.remove("items/0"), ada.remove("items/1")), (Ok(true), Ok(false)));
    assert_eq!(ada.get::<u8>("pets/dog"), Ok(None));
    drop(ada);

    let expected = json!({
        "coins": 5, "items": ["shield"], "muted": false,
        "pets": {"cat": {"age": 3}, "AC/DC": "parrot"},
    });
    assert_eq!(server.restart().join(ADA).get(""), Ok(Some(expected)));
}

#[apply(on_every_backend)]
fn a_call_that_does_not_fit_the_data_names_its_path_and_changes_nothing() {
    let server = Server::start();
    let ada = server.join(ADA);
    let refusals = [
        (ada.get::<String>("coins").map(drop), ErrorKind::WrongType, "coins"),
        (ada.set("coins/gold", 1), ErrorKind::WrongType, "coins/gold"),
        (ada.push("coins", 1), ErrorKind::WrongType, "coins"),
        (ada.update("gems", |gems: u64| gems).map(drop), ErrorKind::NotFound, "gems"),
        (ada.set("a//b", 1), ErrorKind::InvalidInput, "a//b"),
        (ada.set("", 1), ErrorKind::InvalidInput, "map"),
        (ada.remove("").map(drop), ErrorKind::InvalidInput, "whole"),
    ];
    for (refused, kind, cause) in refusals {
        assert_error(refused.unwrap_err(), kind, cause);
    }
    assert_eq!(ada.get(""), Ok(Some(Save::default())));
}

#[apply(on_every_backend)]
fn a_transaction_that_fails_or_panics_changes_nothing() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.save().done();
    server.events();
    let endings: [fn() -> Result<(), Error>; 2] =
        [|| Err(Error::rejected("no deal")), || panic!("no deal")];
    for end in endings {
        let failed = ada.transact(|tx| {
            tx.set(COINS, 5)?;
            tx.push(ITEMS, "sword".into())?;
            end()
        });
        assert_error(failed.unwrap_err(), ErrorKind::Rejected, "no deal");
    }
    assert_eq!(ada.get(""), Ok(Some(Save::default())));
    ada.save().done();
    assert!(server.events().is_empty());
}

#[apply(on_every_backend)]
fn a_whole_struct_edit_keeps_fields_that_the_struct_does_not_know() {
    let server = Server::start();
    let stored = json!({"coins": 1, "items": [], "pet": {"name": "Rex"}});
    server.players.store().set(ADA_KEY, &stored).done();
    let ada = server.join(ADA);
    assert_eq!(ada.edit(|save: &mut Save| std::mem::replace(&mut save.coins, 2)), Ok(1));
    ada.leave().done();
    let expected = json!({"coins": 2, "items": [], "pet": {"name": "Rex"}});
    assert_eq!(server.players.store().get(ADA_KEY).done(), Some(expected));
}

#[apply(on_every_backend)]
fn no_save_sees_half_a_transaction() {
    let server = Server::start();
    let ada = server.join(ADA);
    let buy = || {
        for _ in 0..50 {
            let bought = ada.transact(|tx| {
                tx.update(COINS, |coins| coins + 1)?;
                drop(ada.save());
                std::thread::yield_now();
                tx.push(ITEMS, "sword".into())
            });
            bought.unwrap();
            ada.save().done();
        }
    };
    std::thread::scope(|scope| _ = (scope.spawn(buy), scope.spawn(buy)));
    let store = server.players.store();
    for version in history(store, ADA_KEY) {
        let save: Save = store.get_version(ADA_KEY, version.version()).done().unwrap();
        assert_eq!(save.coins, save.items.len() as u64);
    }
    assert_eq!(server.saved_coins(), Some(100));
}

#[apply(on_every_backend)]
fn an_edit_is_taken_back_only_if_a_transaction_returns_its_error() {
    let server = Server::start();
    let ada = server.join(ADA);
    let earn_and_refuse = |save: &mut Save| {
        save.coins += 5;
        Err::<(), _>(Error::rejected("no deal"))
    };
    let refused = ada.transact(|tx| tx.edit(earn_and_refuse)?);
    assert_error(refused.unwrap_err(), ErrorKind::Rejected, "no deal");
    assert_eq!(coins(&ada), 0);
    assert!(matches!(ada.edit(earn_and_refuse), Ok(Err(_))));
    assert_eq!(coins(&ada), 5);
}
