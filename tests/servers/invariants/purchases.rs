//! No purchase is granted twice, or dropped once it is granted. `ending` checks the pending ones.

use std::collections::BTreeSet;

use playervault::Cause;

use crate::facts::Facts;
use crate::history::{History, latest};

pub fn check(facts: &Facts, history: &History) {
    // The goods of every older version are in the latest: see `one_writer`.
    let mut given = BTreeSet::new();
    for player in history.keys() {
        for id in latest(history, *player).goods {
            let was_sent = facts.sent.iter().any(|(to, sent)| to == player && sent.id == id);
            assert!(was_sent, "player {player} has the goods of another's {id}");
            assert!(given.insert(id.clone()), "granted twice: {id}, to player {player}");
        }
    }
    for (player, id) in &facts.granted {
        let goods = latest(history, *player).goods;
        assert!(goods.contains(id), "dropped purchase: {id} was granted to player {player}");
    }
    for [old, new] in history.values().flat_map(|versions| versions.array_windows()) {
        if new.info.version() == old.info.version() + 1 && new.save.goods != old.save.goods {
            assert!(new.info.causes().contains(Cause::Purchase), "goods without a cause: {new:?}");
        }
    }
}
