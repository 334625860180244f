//! Gifts and other keys in a transaction's commit.

use playervault::{Gift, Pending, Players, Session};

use super::{saved, traders};
use crate::support::*;

fn pay_and_mail(from: &Session, gifts: usize) -> Result<(), Error> {
    from.transact(|tx| {
        (0..gifts).try_for_each(|_| tx.send_gift(Gift::to(2, "coins")).map(drop))?;
        let left = tx.get(COINS)?.unwrap().checked_sub(4);
        tx.set(COINS, left.ok_or(Error::rejected("too poor"))?)
    })
}

fn rename(server: &Server, session: &Session, name: &'static str) -> Pending<()> {
    session.transact_with(&server.store, name, move |tx, claimed| {
        tx.set("name", name)?;
        if claimed.info().is_some() { Err(Error::rejected("taken")) } else { claimed.set(&1) }
    })
}

#[apply(on_every_backend)]
fn a_gift_is_sent_exactly_if_its_payment_is_saved() {
    let server = Server::start();
    let (neighbour, [ada]) = (server.neighbour(), traders(&server));
    let bob = neighbour.join(2);
    let (held, sent) = server.stall(|| pay_and_mail(&ada, 2));
    sent.unwrap();
    // It takes the number that the first of those was to have.
    neighbour.players.send_gift("first", Gift::to(2, "coins")).done();
    held.lift();
    server.await_without_time(|| (coins(&bob) == 300).then_some(()));

    let _thief = neighbour.seize_ada();
    pay_and_mail(&ada, 1).unwrap();
    assert_eq!(ada.leave().failure().kind(), ErrorKind::LockLost);
    bob.leave().done();
    neighbour.join(2).leave().done();
    assert_eq!(saved(&neighbour), [6, 300]);
}

#[apply(on_every_backend)]
fn a_transaction_that_fails_or_is_on_default_data_sends_nothing() {
    let server = Server::start();
    let errored = server.join_errored();
    errored.set(COINS, 10).unwrap();
    assert_eq!(pay_and_mail(&errored, 1).unwrap_err().kind(), ErrorKind::NotLoaded);
    assert_eq!(pay_and_mail(&server.join(3), 1).unwrap_err().kind(), ErrorKind::Rejected);
    assert_eq!(coins(&server.join(2)), 0);
}

#[apply(on_every_backend)]
fn of_two_who_claim_a_name_one_is_renamed_and_the_other_plays_on() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let players = [server.join(1), neighbour.join(2)];
    let claims = [rename(&server, &players[0], "Zed"), rename(&neighbour, &players[1], "Zed")];
    let won = claims.map(|claim| claim.outcome().is_ok());
    assert!(won[0] != won[1]);
    for (session, won) in players.iter().zip(won) {
        session.save().done();
        let stored = server.players.peek::<Value>(session.player()).done().unwrap();
        assert_eq!(stored.get("name").is_some(), won);
    }
    assert_eq!(history(&server.store, "Zed").len(), 1);
    server.await_without_time(|| holder(&server.store, "Zed").is_none().then_some(()));
}

#[apply(on_every_backend)]
fn a_name_is_not_claimed_by_a_session_that_has_lost_its_lock() {
    let server = Server::start();
    let (neighbour, [ada]) = (server.neighbour(), traders(&server));
    let _thief = neighbour.seize_ada();
    assert_eq!(rename(&server, &ada, "Zed").failure().kind(), ErrorKind::LockLost);
    rename(&neighbour, &neighbour.join(2), "Zed").done();
}

#[apply(on_every_backend)]
fn a_gift_can_be_refunded_before_its_transaction_is_saved() {
    let server = Server::start();
    let [ada] = traders(&server);
    let (held, id) =
        server.stall(|| ada.transact(|tx| tx.send_gift(Gift::to(2, "coins"))).unwrap());
    server.players.refund(&id).done();
    held.lift();
    ada.leave().done();
    assert_eq!(coins(&server.join(2)), 0);
}

#[apply(on_every_backend)]
fn a_bank_mails_to_the_players_that_its_gift_names_or_not_at_all() {
    let server = Server::start();
    let bank = Players::builder(&server.vault, "Banks").build().unwrap().join_key("wolves");
    bank.loaded().done();
    let send = |gift: Gift| bank.transact(|tx| tx.send_gift(gift));
    assert_error(send(Gift::to(ADA, "coins")).unwrap_err(), ErrorKind::InvalidInput, "among");
    send(Gift::to(ADA, "coins").among(&server.players)).unwrap();
    bank.leave().done();
    assert_eq!(coins(&server.join(ADA)), 100);
}

#[apply(on_every_backend)]
fn too_many_unsaved_gifts_are_a_reason_to_slow_down() {
    let server = Server::start();
    let [ada] = traders(&server);
    let send = || ada.transact(|tx| tx.send_gift(Gift::to(2, "coins")));
    let (held, _) = server.stall(|| (0..64).for_each(|_| drop(send().unwrap())));
    assert_eq!(send().unwrap_err().kind(), ErrorKind::Busy);
    held.lift();
    ada.save().done();
    send().unwrap();
}

#[apply(on_every_backend)]
fn versions_name_their_trade_and_its_gifts() {
    let server = Server::start();
    let party = traders::<3>(&server);
    let sides: Vec<_> = party.iter().collect();
    let trade = server
        .players
        .trade_among(&sides, |sides| sides[0].send_gift(Gift::to(9, "coins")))
        .unwrap();
    trade.durable.done();
    let [first, last] = ["User_1", "User_3"].map(|key| info(server.players.store(), key));
    assert_eq!([first.trade(), last.trade()], [Some(trade.id); 2]);
    assert_eq!((first.gifts(), last.gifts().len()), (&[trade.output][..], 0));
}
