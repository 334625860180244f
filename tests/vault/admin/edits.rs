use playervault::admin::{self, Edit};
use playervault::{Cause, LockOptions, Mirror};

use super::*;

fn double(edit: &mut Edit) -> Result<(), Error> {
    let had = edit.get(COINS)?.unwrap_or(0);
    edit.set(COINS, had * 2)
}

// Scenario 17.
#[apply(on_every_backend)]
fn an_edit_applies_to_the_live_state_reaches_the_client_and_is_not_overwritten() {
    let server = Server::start();
    let (tool, [ada]) = (server.neighbour(), players(&server));
    let (mut feed, mut mirror) = (ada.feed(), Mirror::default());
    for (editor, expected) in [(&tool, 30), (&server, 70)] {
        ada.update(COINS, |coins| coins + 5).unwrap();
        ada.push(ITEMS, "sword".into()).unwrap();
        let version = admin::edit(editor.players.store(), ADA_KEY, double).unwrap();
        let saved = info(server.players.store(), ADA_KEY);
        assert!(saved.version() == version && saved.causes().contains(Cause::Admin));
        mirror.apply(&feed.poll().unwrap()).unwrap();
        assert_eq!(
            [Some(coins(&ada)), server.saved_coins(), mirror.get(COINS).unwrap()],
            [Some(expected); 3]
        );
    }
    ada.push(ITEMS, "shield".into()).unwrap();
    ada.leave().done();
    assert!(!info(server.players.store(), ADA_KEY).causes().contains(Cause::Admin));
    assert_eq!(
        server.players.peek(ADA).done(),
        Some(json!({"coins": 70, "items": ["sword", "sword", "shield"]}))
    );
}

#[apply(on_every_backend)]
fn only_a_change_of_what_was_read_makes_an_edit_run_again() {
    let server = Server::start();
    let (tool, [ada]) = (server.neighbour(), players(&server));
    let (store, mut runs) = (tool.players.store(), 0);
    let elsewhere = |edit: &mut Edit| {
        runs += 1;
        ada.push(ITEMS, "sword".into())?;
        double(edit)
    };
    admin::edit(store, ADA_KEY, elsewhere).unwrap();
    assert_eq!((runs, coins(&ada)), (1, 20));

    let restless =
        |edit: &mut Edit| ada.update(COINS, |coins| coins + 1).and_then(|_| double(edit));
    assert_error(
        admin::edit(store, ADA_KEY, restless).unwrap_err(),
        ErrorKind::Busy,
        "nothing was written",
    );
    assert_eq!(coins(&ada), 120);
}

#[apply(on_every_backend)]
fn an_element_is_not_removed_by_an_index_that_has_moved() {
    let server = Server::start();
    let [ada] = players(&server);
    ada.set(ITEMS, ["rose", "cheat"].map(String::from).into()).unwrap();
    ada.save().done();
    ada.set(ITEMS, ["cheat", "crown"].map(String::from).into()).unwrap();
    let confiscate = |edit: &mut Edit| {
        edit.rewrite([""; 0], |save| {
            let mut save: Save = save.decode()?;
            save.items.retain(|item| item != "cheat");
            Document::encode(&save)
        })
    };
    admin::edit(server.players.store(), ADA_KEY, confiscate).unwrap();
    assert_eq!(ada.get(ITEMS).unwrap().unwrap(), ["crown"]);
}

#[apply(on_every_backend)]
fn a_player_who_was_never_saved_is_edited_too() {
    let server = Server::start();
    let (tool, ada) = (server.neighbour(), server.join(ADA));
    admin::edit(tool.players.store(), ADA_KEY, |edit| edit.set(COINS, 7)).unwrap();
    assert_eq!(coins(&ada), 7);
}

#[apply(on_every_backend)]
fn an_edit_that_cannot_be_made_changes_nothing_and_says_why() {
    let server =
        Server::start().playing(|game| game.validate(|save| save.decode::<Save>().map(drop)));
    let (tool, [ada]) = (server.neighbour(), players(&server));
    server.store.set("k", &json!({"coins": 1})).done();
    let _lock = server.store.lock_with::<Value>("k", LockOptions::default()).done();
    let edit = |store, key, change: fn(&mut Edit) -> Result<(), Error>| {
        admin::edit(store, key, change).unwrap_err()
    };
    let store = tool.players.store();
    assert_error(
        edit(store, ADA_KEY, |edit| edit.set("coins", "many")),
        ErrorKind::WrongType,
        "coins",
    );
    assert_error(edit(store, ADA_KEY, |_| panic!("a bug")), ErrorKind::Rejected, "a bug");
    assert_error(edit(store, "User_2", double), ErrorKind::NotFound, "User_2");
    assert_error(edit(&tool.store, "k", double), ErrorKind::SessionLocked, "first");
    assert_eq!((coins(&ada), history(store, ADA_KEY).len()), (10, 1));
}

#[apply(on_every_backend)]
fn an_edit_outlasts_a_holder_that_has_died() {
    let server = Server::mortal();
    let (tool, [_ada]) = (server.neighbour(), players(&server));
    server.crash();
    std::thread::scope(|scope| {
        let edit = scope.spawn(|| admin::edit(tool.players.store(), ADA_KEY, double).unwrap());
        tool.run_until(|| edit.is_finished().then_some(()));
    });
    assert_eq!(tool.saved_coins(), Some(20));
}
