//! An update without a lock applies once if it was acknowledged, and at most once otherwise.

use std::collections::BTreeMap;

use crate::facts::Facts;
use crate::game::Id;

pub fn check(facts: &Facts, guilds: &BTreeMap<u64, Vec<Id>>) {
    for (id, donation) in facts.donations.iter().enumerate() {
        let times = guilds[&donation.guild].iter().filter(|stored| **stored == id).count();
        assert!(times <= 1, "an update applied {times} times: donation {id}, {donation:?}");
        assert!(times == 1 || !donation.is_acknowledged, "a lost update: donation {id}");
    }
}
