//! No acknowledged purchase is lost, none is doubled, and the ledger agrees with the record.

use crate::facts::Facts;
use crate::game::servers_of;
use crate::stored::Record;

pub fn check(facts: &Facts, player: u64, record: &Record) {
    let given = record.settled.goods.iter().map(|good| good.receipt);
    for id in given.chain(record.ledger.iter().map(|entry| entry.receipt)) {
        assert_eq!(facts.receipts[id].player, player, "receipt {id} went to another player");
    }
    for (id, receipt) in facts.receipts.iter().enumerate().filter(|(_, its)| its.player == player) {
        let entries = Vec::from_iter(record.ledger.iter().filter(|entry| entry.receipt == id));
        let (given, settled) =
            (servers_of(&record.latest.goods, id), servers_of(&record.settled.goods, id));
        let require = |is_so: bool, fault: &str| {
            assert!(
                is_so,
                "{fault}: receipt {id}, {receipt:?}, is in the ledger as {entries:?}, was given by \
                 {given:?}, and after one more load by {settled:?}"
            );
        };
        require(entries.len() <= 1 && given.len() <= 1 && settled.len() <= 1, "doubled");
        // The next load makes up for goods that were lost, but under another server's name.
        require(receipt.delivered_by.is_empty() || receipt.delivered_by == given, "delivered anew");
        require(!receipt.is_recorded || entries.len() == 1, "lost from the ledger");
        // A refund that comes in time keeps the goods from being given.
        if settled.is_empty() && entries.iter().any(|entry| entry.is_refunded) {
            continue;
        }
        require(!receipt.is_granted || given.len() == 1, "lost");
        let marked = entries.iter().filter(|entry| entry.is_granted);
        require(marked.count() == given.len(), "wrongly marked");
        require(settled.len() == entries.len(), "not delivered at the next load");
    }
}
