//! No purchase is granted or taken back twice, or dropped once it is granted. `ending` checks the
//! pending ones.

use std::collections::BTreeSet;

use playervault::Cause;

use crate::facts::Facts;
use crate::history::{History, latest};

pub fn check(facts: &Facts, history: &History) {
    // The goods of every older version are in the latest: see `one_writer`.
    let mut given = BTreeSet::new();
    for player in history.keys() {
        for id in &latest(history, *player).goods {
            let was_sent = facts.sent.iter().any(|(to, sent)| to == player && sent.id == *id);
            assert!(was_sent, "player {player} has the goods of another's {id}");
            assert!(given.insert(id.clone()), "granted twice: {id}, to player {player}");
        }
    }
    let mut taken = BTreeSet::new();
    for player in history.keys() {
        let save = latest(history, *player);
        for id in &save.refunds {
            let is_due = facts.refunds.contains_key(id) && save.goods.contains(id);
            assert!(is_due, "{id} was taken from player {player} without a grant and a refund");
            assert!(taken.insert((*player, id.clone())), "taken back twice: {id}");
        }
    }
    assert_eq!(facts.revoked.difference(&taken).next(), None, "dropped refund");
    // A receipt whose refund came first is answered with `Granted` too, and gives nothing.
    for (player, id) in facts.granted.iter().filter(|(_, id)| !facts.refunds.contains_key(id)) {
        let goods = &latest(history, *player).goods;
        assert!(goods.contains(id), "dropped purchase: {id} was granted to player {player}");
    }
    for [old, new] in history.values().flat_map(|versions| versions.array_windows()) {
        if new.info.version() == old.info.version() + 1 && new.save.goods != old.save.goods {
            assert!(new.info.causes().contains(Cause::Purchase), "goods without a cause: {new:?}");
        }
    }
}
