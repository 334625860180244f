//! Stores something of every kind. In a directory, the first half ends in the archive and the rest in the log.

use playervault::admin::{self, Batch, Erasure, Records, Rewind, Template};
use playervault::testing::ManualClock;
use playervault::{AdminNote, Draft, Gift, LockOptions, Receipt, Retention};

use super::{EVERY_KIND, diary};
use crate::support::*;

fn note() -> AdminNote {
    AdminNote { actor: "operator".into(), reason: Some("ticket 1".into()) }
}

pub fn all(place: Place) {
    let server = Server::on(place, &ManualClock::new()).playing(|game| {
        game.private("secret")
            .migration(1, |tx| tx.set(COINS, 0))
            .refund("coins", |tx, _| tx.update(COINS, |coins| coins - 100))
    });
    settings_and_values(&server);
    let diaries = server.vault.store("Diaries").unwrap();
    let write_diary = |number| {
        diaries.set("ada", &diary(number)).done();
        server.pass(MINUTE);
    };
    (1..=40).for_each(write_diary);
    diaries.pin("ada", 2).done();
    play(&server, "first");
    server.players.process_receipt(Receipt::new("of-the-erased", 9, "coins")).failure();
    Erasure::of(&server.vault, [9]).unwrap().as_admin(note()).unwrap().run().unwrap();

    (41..=80).for_each(write_diary);
    diaries.pin("ada", 50).done();
    play(&server, "second");
    operate(&server);
    let _held = server.lock("locked", LockOptions::default().expiry(1000 * HOUR));
    server.crash();
}

fn settings_and_values(server: &Server) {
    let Server { vault, store, .. } = server;
    store.set_retention(Retention::everything().keep_for(400 * DAY).thin_after(DAY, HOUR)).done();
    vault.add_template(Template::prefix("Pets", "Pet_{UserId}/")).done();
    let draft = Draft::new(Document::from_json(EVERY_KIND).unwrap());
    store.write("kinds", draft.metadata(document(json!({ "a": 1 }))).user_ids(["7", "x"])).done();
    store.in_scope("beta").unwrap().set("kinds", &1).done();
    store.set("locked", &5).done();
    store.set("removed", &6).done();
    store.remove("removed").done();

    let wins = vault.ordered_store("Wins").unwrap();
    [("ada", 3), ("bob", i64::MIN)]
        .into_iter()
        .for_each(|(key, score)| wins.set(key, score).done());
    let matches = vault.temporary_store("Matches").unwrap();
    matches.set("long", &"x".repeat(300), 10 * HOUR).done();
    matches.set("short", &1, 2 * HOUR).done();
}

/// Ada buys two packs, returns one, and gives Bob 30 coins for an item. Bob is sent a gift, and stays away.
fn play(server: &Server, round: &str) {
    let (players, ada, bob) = (&server.players, server.join(ADA), server.join(2));
    let before = coins(&ada);
    let kept = coin_pack(&format!("{round}-kept")).with_source("shop");
    players.process_receipt(kept.with_payload(document(json!([1])))).done();
    players.process_receipt(coin_pack(&format!("{round}-returned"))).done();
    players.refund(&format!("{round}-returned")).done();
    server.await_without_time(|| (coins(&ada) == before + 100).then_some(()));
    ada.save().done();
    let trade = players.trade([&ada, &bob], |[ada, bob]| {
        ada.update(COINS, |coins| coins - 30)?;
        ada.push(ITEMS, round.to_owned())?;
        bob.update(COINS, |coins| coins + 30)
    });
    trade.unwrap().wait().unwrap();
    [ada, bob].iter().for_each(|session| session.leave().done());
    players.send_gift(format!("{round}-gift"), Gift::to(2, "coins").with_quantity(2)).done();
}

fn operate(server: &Server) {
    let signed = |name| server.vault.store(name).unwrap().as_admin(note()).unwrap();
    let (banks, old) = (signed("Banks"), signed("Old"));
    let before = banks.set("a", &json!({ "gold": 1 })).done();
    banks.set("a", &json!({ "gold": 2 })).done();
    banks.set("b", &json!({ "gold": "none" })).done();
    let restore = Rewind::restore(&banks, "a", At::Version(before)).unwrap();
    assert!(restore.run(|_| ()).unwrap().failed.is_empty());
    // It fails on "b", and so stays unfinished.
    assert_eq!(super::check::raise(&Batch::new(Records::of_store(&banks), "raise")).changed, 1);
    old.set("k", &8).done();
    assert!(admin::delete_store(&old, || ()).is_ok());
}
