//! Items are neither made nor destroyed: a trade is stored for both its sides or for neither, and a
//! parcel arrives once, and only if its sender has paid.

use std::collections::BTreeMap;

use crate::facts::Facts;
use crate::game::{Id, Save};
use crate::stored::Record;

type Records = BTreeMap<u64, Record>;

pub fn check(facts: &Facts, records: &Records) {
    check_balance(facts, records, |record| &record.latest);
    check_balance(facts, records, |record| &record.settled);
    check_trades(facts, records);
    check_gifts(facts, records);
}

fn check_balance(facts: &Facts, records: &Records, save_of: fn(&Record) -> &Save) {
    let saves = || records.values().map(save_of);
    let has_arrived = |gift: Id| save_of(&records[&facts.gifts[gift].to]).gifts.contains(&gift);
    let in_the_mail = saves().flat_map(|save| &save.mailed).filter(|its| !has_arrived(its.gift));
    let held = saves().flat_map(|save| &save.items);
    let mut present = Vec::from_iter(held.chain(in_the_mail.map(|parcel| &parcel.item)));
    let mut found = Vec::from_iter(saves().flat_map(|save| &save.found));
    present.sort();
    found.sort();
    assert_eq!(present, found, "items were made or destroyed");
}

fn check_trades(facts: &Facts, records: &Records) {
    for (id, trade) in facts.trades.iter().enumerate() {
        let times = trade.sessions.map(|session| {
            let stored = &records[&facts.sessions[session].player].latest.trades;
            stored.iter().filter(|its| **its == id).count()
        });
        assert!(
            times == [1, 1] || (times == [0, 0] && !trade.is_acknowledged),
            "its sides have trade {id} {times:?} times: {trade:?}"
        );
    }
}

fn check_gifts(facts: &Facts, records: &Records) {
    for (player, record) in records {
        let (mut arrived, mut ledger) = (record.settled.gifts.clone(), record.gift_ledger.clone());
        arrived.sort();
        ledger.sort();
        assert_eq!(arrived, ledger, "the gifts of player {player} are not those of the ledger");
        assert!(arrived.iter().all(|id| facts.gifts[*id].to == *player), "a gift went astray");
    }
    for (id, gift) in facts.gifts.iter().enumerate() {
        let times = records[&gift.to].settled.gifts.iter().filter(|its| **its == id).count();
        assert!(times <= 1, "gift {id} arrived {times} times: {gift:?}");
        assert!(times == 1 || !gift.is_acknowledged, "a lost gift: {id}, {gift:?}");
        if let Some(sender) = gift.paid_by {
            let mailed = &records[&facts.sessions[sender].player].latest.mailed;
            let payments = mailed.iter().filter(|parcel| parcel.gift == id).count();
            assert_eq!(payments, times, "the payments and arrivals of gift {id}, {gift:?}");
        }
    }
}
