use playervault::{Player, Receipt};

use crate::support::*;

#[apply(on_every_backend)]
fn a_receipt_is_looked_up_as_it_was_first_sent() {
    let server = Server::start();
    let ada = server.join(ADA);
    let payload = document(json!({"price": 499}));
    let receipt = coin_pack("r").with_quantity(2).with_source("steam").with_payload(payload);
    server.players.process_receipt(receipt.clone()).done();
    server.players.process_receipt(coin_pack("r").with_quantity(9)).done();
    drop(ada);

    let server = server.restart();
    let found = server.players.purchase("r").done().unwrap();
    assert_eq!((found.receipt, found.granted), (receipt, true));
    assert!((server.clock.now()..server.clock.now() + MILLISECOND).contains(&found.recorded));
    assert_eq!(server.players.purchase("unknown").done(), None);
}

#[apply(on_every_backend)]
fn a_players_purchases_are_paged_oldest_first_with_their_characters_after() {
    let server = Server::start();
    let _ada = server.join(ADA);
    let mage = Player::with_slot(ADA, "mage");
    for (id, player) in [("mage's", mage.clone()), ("stranger's", Player::from(11))] {
        server.players.process_receipt(Receipt::new(id, player, "coins")).failure();
    }
    let mut expected: Vec<_> = (0..12).rev().map(|id| (id.to_string(), true)).collect();
    for (id, _) in &expected {
        server.players.process_receipt(coin_pack(id)).done();
    }
    expected.push(("mage's".into(), false));

    let list = |player: &Player| -> Vec<_> {
        let purchases = all_pages(5, |paging| server.players.purchases(player, paging));
        purchases.into_iter().map(|purchase| (purchase.receipt.id, purchase.granted)).collect()
    };
    assert_eq!(list(&ADA.into()), expected);
    assert_eq!(list(&mage), expected[12..]);
    assert_eq!(list(&2.into()), []);
}
