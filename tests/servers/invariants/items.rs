//! Items are neither made nor destroyed: a trade is stored for all its sides or for none, and a
//! parcel arrives once, and only if its sender has paid.

use std::collections::BTreeSet;

use playervault::Cause;

use crate::facts::Facts;
use crate::game::{HOLDERS, PLAYERS, Save};
use crate::history::{History, latest};

/// What holds of each player alone.
pub fn check(facts: &Facts, history: &History) {
    for (number, trade) in facts.trades.iter().enumerate().filter(|(_, its)| its.is_acknowledged) {
        for player in &trade.players {
            let is_stored = latest(history, *player).trades.contains(&number);
            assert!(is_stored, "lost trade: player {player} lacks trade {number}");
        }
    }
    for player in PLAYERS {
        let mut opened = BTreeSet::new();
        for id in &latest(history, player).gifts {
            assert_eq!(facts.gifts[id].to, player, "{id} went to another player");
            assert!(opened.insert(id.clone()), "player {player} got {id} twice");
        }
        let mut delivered = facts.delivered_gifts.iter().filter(|id| facts.gifts[*id].to == player);
        let lost = delivered.find(|id| !opened.contains(*id));
        assert_eq!(lost, None, "lost gift: it was delivered to player {player}");
    }
    for [old, new] in history.values().flat_map(|versions| versions.array_windows()) {
        let has_dealt = old.save.trades != new.save.trades
            || old.save.mailed != new.save.mailed
            || old.save.names != new.save.names;
        if has_dealt && new.info.version() == old.info.version() + 1 {
            assert!(new.info.causes().contains(Cause::Trade), "a side was saved alone: {new:?}");
        }
    }
}

/// What holds of all players together, if `history` is of one moment.
pub fn check_balance(facts: &Facts, history: &History) {
    let saves = Vec::from_iter(HOLDERS.map(|player| latest(history, player)));
    let save_of = |player: u64| -> &Save { saves[player as usize] };
    let parcels = || saves.iter().flat_map(|save| &save.mailed);

    let in_the_mail = parcels().filter(|parcel| !save_of(parcel.to).gifts.contains(&parcel.gift));
    let held = saves.iter().flat_map(|save| &save.items);
    let mut present = Vec::from_iter(held.chain(in_the_mail.map(|parcel| &parcel.item)));
    let mut found = Vec::from_iter(saves.iter().flat_map(|save| &save.found));
    present.sort();
    found.sort();
    assert_eq!(present, found, "items were made or destroyed");

    for (number, trade) in facts.trades.iter().enumerate() {
        let times = |player: &u64| save_of(*player).trades.iter().filter(|n| **n == number).count();
        let times = Vec::from_iter(trade.players.iter().map(times));
        assert!(
            times[0] <= 1 && times.iter().all(|each| *each == times[0]),
            "half a trade: players {:?} have trade {number} {times:?} times",
            trade.players
        );
    }
    for id in saves.iter().flat_map(|save| &save.gifts).filter(|id| facts.gifts[*id].is_paid) {
        assert!(parcels().any(|parcel| parcel.gift == *id), "{id} arrived, and nobody paid");
    }
}
