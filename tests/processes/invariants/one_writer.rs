//! Never two writers: each builds on all that came before it, and none writes after its successor
//! has loaded.

use crate::facts::{Facts, Load};
use crate::game::{Id, Save, Stay};
use crate::stored::Record;

pub fn check(facts: &Facts, player: u64, record: &Record) {
    for (number, [old, new]) in (2..).zip(record.versions.array_windows()) {
        assert!(
            builds_on(old, new),
            "two writers: version {number} of player {player} overwrote the last:\n{old:?}\n{new:?}"
        );
    }
    let stays = &record.latest.stays;
    for (place, stay) in stays.iter().enumerate() {
        let session = &facts.sessions[stay.session];
        assert!(
            session.player == player && stay.moves <= session.moves_ordered,
            "player {player} has {stay:?}, which was never played"
        );
        assert_eq!(
            session.load.as_ref().map(|load| load.last),
            Some(stays[..place].last().copied()),
            "two writers: {stay:?} of player {player} does not follow what it loaded"
        );
    }
    for (id, session) in facts.sessions.iter().enumerate() {
        if let Some(load) = session.load.as_ref().filter(|_| session.player == player) {
            check_shuts_out_predecessors(facts, id, load, stays);
        }
    }
}

/// Only the last stay may go on, and all else but the items is only added to.
fn builds_on(old: &Save, new: &Save) -> bool {
    let keeps_stays = old.stays.split_last().is_none_or(|(last, earlier)| {
        let goes_on = |stay: &Stay| stay.session == last.session && stay.moves >= last.moves;
        new.stays.starts_with(earlier) && new.stays.get(earlier.len()).is_some_and(goes_on)
    });
    keeps_stays
        && new.goods.starts_with(&old.goods)
        && new.refunds.starts_with(&old.refunds)
        && new.found.starts_with(&old.found)
        && new.trades.starts_with(&old.trades)
        && new.mailed.starts_with(&old.mailed)
        && new.gifts.starts_with(&old.gifts)
}

/// This holds even if `successor` never writes, and so overwrites nothing.
fn check_shuts_out_predecessors(facts: &Facts, successor: Id, load: &Load, stays: &[Stay]) {
    let loaded = load.last.map_or(0, |last| {
        let place = stays.iter().position(|stay| *stay == last).unwrap_or_else(|| {
            panic!("two writers: session {successor} loaded {last:?}, but stored is {stays:?}")
        });
        place + 1
    });
    for late in &stays[loaded..] {
        // The order of two loads that overlap does not tell which had the lock first.
        let its_load = facts.sessions[late.session].load.as_ref();
        assert!(
            its_load.is_some_and(|load| successor < load.first_successor),
            "two writers: {late:?} was stored after session {successor} had loaded"
        );
    }
}
