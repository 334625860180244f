use playervault::{Gift, ReceiptKind};

use crate::support::*;

fn coin_gift() -> Gift {
    Gift::to(ADA, "coins")
}

#[apply(on_every_backend)]
fn a_gift_or_a_purchase_reaches_a_player_on_any_server_at_once() {
    let server = Server::start();
    let (neighbour, _ada) = (server.neighbour(), server.join(ADA));
    let await_saved =
        |coins| server.await_without_time(|| (server.saved_coins() == Some(coins)).then_some(()));
    server.players.send_gift("here", coin_gift()).done();
    await_saved(100);
    neighbour.players.send_gift("there", coin_gift().with_quantity(2)).done();
    await_saved(300);
    assert!(neighbour.players.process_receipt(coin_pack("bought")).failure().recorded);
    await_saved(400);
}

// Scenario 16.
#[apply(on_every_backend)]
fn a_gift_that_is_sent_again_at_each_restart_comes_once() {
    let mut server = Server::start();
    for _ in 0..3 {
        server.inject(Fault::fail_after(Requests::Writes).times(1));
        server.players.send_gift("welcome", coin_gift()).done();
        server = server.restart();
    }
    let ada = server.join(ADA);
    server.players.send_gift("welcome", coin_gift()).done();
    ada.leave().done();
    assert_eq!(server.saved_coins(), Some(100));
}

#[apply(on_every_backend)]
fn an_id_stays_with_its_first_use() {
    let server = Server::start();
    server.players.send_gift("id", coin_gift()).done();
    assert_error(
        server.players.send_gift("id", Gift::to(2, "coins")).failure(),
        ErrorKind::InvalidInput,
        "User_1",
    );
    assert_eq!(
        server.players.process_receipt(coin_pack("id")).failure().reason.kind(),
        ErrorKind::InvalidInput
    );
}

#[apply(on_every_backend)]
fn the_ledger_is_listed_by_player_and_by_date() {
    let server = Server::start();
    server.players.send_gift("z-early", coin_gift()).done();
    server.pass(DAY);
    let since = server.clock.now();
    server.players.send_gift("y-other", Gift::to(2, "coins")).done();
    server.pass(SECOND);
    server.players.process_receipt(coin_pack("x-late")).failure();
    server.pass(SECOND);
    server.players.refund("z-early").done();

    let rows = |listed: Vec<playervault::Purchase>| {
        Vec::from_iter(
            listed.into_iter().map(|row| (row.receipt.id, row.receipt.kind, row.refunded)),
        )
    };
    let [early, other, late, refund] = [
        ("z-early", ReceiptKind::Gift, true),
        ("y-other", ReceiptKind::Gift, false),
        ("x-late", ReceiptKind::Purchase, false),
        ("z-early", ReceiptKind::Refund, true),
    ]
    .map(|(id, kind, refunded)| (id.to_owned(), kind, refunded));
    assert_eq!(
        rows(all_pages(2, |paging| server.players.purchases(ADA, paging))),
        [early, late.clone(), refund.clone()]
    );
    assert_eq!(
        rows(all_pages(2, |paging| server.players.purchases_since(since, paging))),
        [other, late, refund]
    );
}

#[apply(on_every_backend)]
fn a_gift_arrives_at_once_though_its_sender_dies_after_the_commit() {
    let server = Server::start();
    let (sender, _ada) = (server.neighbour(), server.join(ADA));
    sender.inject(Fault::fail_after(Requests::Writes).times(1));
    sender.inject(Fault::hold(Requests::Writes));
    drop(sender.players.send_gift("last words", coin_gift()));
    server.await_without_time(|| (server.saved_coins() == Some(100)).then_some(()));
}

#[apply(on_every_backend)]
fn a_gift_arrives_at_once_though_the_player_joins_during_its_commit() {
    let server = Server::start();
    let sender = server.neighbour();
    let (held, sent) = sender.stall(|| sender.players.send_gift("late", coin_gift()));
    let ada = server.join(ADA);
    held.lift();
    sent.done();
    server.await_without_time(|| (coins(&ada) == 100).then_some(()));
}
