use playervault::{Gift, Player, Receipt, Time};

use super::{assert_clean, erase};
use crate::support::*;

#[apply(on_every_backend)]
fn a_purchase_id_stays_spent_and_a_returning_player_starts_cleanly() {
    let server = Server::start();
    let ada = server.join(ADA);
    for id in ["granted", "refunded"] {
        server.players.process_receipt(coin_pack(id)).done();
    }
    ada.leave().done();
    server.players.refund("refunded").done();
    server.players.send_gift("pending", Gift::to(Player::with_slot(ADA, "Mage"), "coins")).done();
    server.players.send_gift("User_1", Gift::to(11, "coins")).done();

    assert_eq!(erase(&server, ADA).receipts, 4);
    let all = all_pages(1, |paging| server.players.purchases_since(Time::default(), paging));
    assert_eq!(Vec::from_iter(all.iter().map(|row| &row.receipt.id)), ["User_1"]);
    assert_eq!(server.players.purchase("granted").done(), None);
    assert_error(server.players.refund("granted").failure(), ErrorKind::NotFound, "erased");

    let [ada, bob] = [ADA, 2].map(|id| server.join(id));
    for (id, player) in [("granted", ADA), ("refunded", ADA), ("pending", ADA), ("granted", 2)] {
        let again = server.players.process_receipt(Receipt::new(id, player, "coins")).failure();
        assert_error(again.reason, ErrorKind::InvalidInput, "erased");
    }
    assert_eq!([&ada, &bob, &server.join(Player::with_slot(ADA, "Mage"))].map(coins), [0; 3]);
    server.players.process_receipt(coin_pack("new")).done();
    assert_eq!(server.saved_coins(), Some(100));
    assert_eq!(all_pages(9, |paging| server.players.purchases(ADA, paging)).len(), 1);
}

#[apply(on_every_backend)]
fn gifts_to_others_lose_their_sender_and_nothing_else() {
    let server = Server::start();
    let sources = ["User_1", "User_1/Profile/Mage", "1", "User_12", "steam"];
    for source in sources {
        server
            .players
            .send_gift(format!("{}", source.len()), Gift::to(2, "coins").with_source(source))
            .done();
    }
    let listed = || all_pages(9, |paging| server.players.purchases(2, paging));
    let mut expected = listed();
    expected[..3].iter_mut().for_each(|row| row.receipt.source = None);
    server.pass(HOUR);

    assert_eq!(erase(&server, ADA).gifts_sent, 3);
    assert_eq!(listed(), expected);
    assert_eq!(coins(&server.join(2)), 500);
}

#[test]
fn a_refund_that_came_before_its_receipt_is_nobodys() {
    let server = Server::start();
    server.players.refund("early").done();
    assert!(erase(&server, 0).is_empty());
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("early")).done();
    assert_eq!(coins(&ada), 0);
}

#[apply(on_every_backend)]
fn a_backup_and_a_salvage_after_it_keep_the_ids_spent() {
    let server = Server::start();
    server.players.send_gift("spent", Gift::to(ADA, "coins")).done();
    erase(&server, ADA);
    let [backup, salvaged] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    assert!(server.vault.backup(&backup).done().is_sound());
    assert!(playervault::admin::salvage(backup.path(), salvaged.path()).unwrap().is_sound());

    let copy = Server::on(salvaged, &server.clock);
    assert_clean(&copy, ADA);
    assert_error(
        copy.players.send_gift("spent", Gift::to(ADA, "coins")).failure(),
        ErrorKind::InvalidInput,
        "erased",
    );
}
