//! A refund takes the goods back once, and only a refund does.

use crate::facts::Facts;
use crate::game::servers_of;
use crate::stored::Record;

pub fn check(facts: &Facts, player: u64, record: &Record) {
    for (id, receipt) in facts.receipts.iter().enumerate().filter(|(_, its)| its.player == player) {
        let entry = record.ledger.iter().find(|entry| entry.receipt == id);
        let (given, taken) =
            (servers_of(&record.settled.goods, id), servers_of(&record.settled.refunds, id));
        let require = |is_so: bool, fault: &str| {
            assert!(
                is_so,
                "{fault}: receipt {id}, {receipt:?}, is in the ledger as {entry:?}, was given by \
                 {given:?} and taken back by {taken:?}"
            );
        };
        let is_refunded = entry.is_some_and(|entry| entry.is_refunded);
        require(taken.len() <= 1, "refunded twice");
        require(taken.len() == if is_refunded { given.len() } else { 0 }, "wrongly settled");
        require(!is_refunded || receipt.is_refund_ordered, "refunded unasked");
        require(is_refunded || entry.is_none() || !receipt.is_refund_recorded, "lost refund");
        require(receipt.taken_back_by.is_empty() || receipt.taken_back_by == taken, "taken anew");
    }
}
