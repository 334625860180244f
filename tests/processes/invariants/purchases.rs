//! No acknowledged purchase is lost, none is doubled, and the ledger agrees with the record.

use crate::facts::Facts;
use crate::game::{Id, Save};
use crate::stored::Record;

pub fn check(facts: &Facts, player: u64, record: &Record) {
    let given = record.settled.goods.iter().map(|good| good.receipt);
    for id in given.chain(record.ledger.iter().map(|(id, _)| *id)) {
        assert_eq!(facts.receipts[id].player, player, "receipt {id} went to another player");
    }
    for (id, receipt) in facts.receipts.iter().enumerate().filter(|(_, its)| its.player == player) {
        let entries = Vec::from_iter(record.ledger.iter().filter(|entry| entry.0 == id));
        let (given, settled) = (givers(&record.latest, id), givers(&record.settled, id));
        let require = |is_so: bool, fault: &str| {
            assert!(
                is_so,
                "{fault}: receipt {id}, {receipt:?}, is in the ledger as {entries:?}, was given by \
                 {given:?}, and after one more load by {settled:?}"
            );
        };
        require(entries.len() <= 1 && given.len() <= 1 && settled.len() <= 1, "doubled");
        require(!receipt.is_granted || given.len() == 1, "lost");
        // The next load makes up for goods that were lost, but under another server's name.
        require(receipt.delivered_by.is_empty() || receipt.delivered_by == given, "delivered anew");
        require(!receipt.is_recorded || entries.len() == 1, "lost from the ledger");
        require(entries.iter().filter(|entry| entry.1).count() == given.len(), "wrongly marked");
        require(settled.len() == entries.len(), "not delivered at the next load");
    }
}

fn givers(save: &Save, receipt: Id) -> Vec<Id> {
    save.goods.iter().filter(|good| good.receipt == receipt).map(|good| good.server).collect()
}
