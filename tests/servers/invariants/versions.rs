//! A version never changes, and goes only if retention lets it.

use crate::facts::Facts;
use crate::history::{History, Version};

pub fn check(facts: &Facts, earlier: &History, history: &History) {
    for (player, versions) in history {
        check_order(facts, *player, versions);
    }
    let find = |player: &u64, number| {
        history[player].iter().find(|version| version.info.version() == number)
    };
    for (player, versions) in earlier {
        for old in versions {
            if let Some(now) = find(player, old.info.version()) {
                let (then, now) =
                    ((old.info.updated(), &old.save), (now.info.updated(), &now.save));
                assert_eq!(then, now, "version {} of player {player} changed", old.info.version());
            }
        }
        let newest = |versions: &[Version]| versions.last().map(|last| last.info.version());
        assert!(newest(versions) <= newest(&history[player]), "player {player} went back in time");
    }
    for (player, number) in &facts.pinned {
        let is_kept = find(player, *number).is_some_and(|version| version.info.is_pinned());
        assert!(is_kept, "version {number} of player {player} was pinned, and is not kept");
    }
}

fn check_order(facts: &Facts, player: u64, versions: &[Version]) {
    for [old, new] in versions.array_windows() {
        let (old, new) = (&old.info, &new.info);
        assert!(
            old.version() < new.version() && old.updated() < new.updated(),
            "player {player} has {new:?} after {old:?}"
        );
    }
    if facts.keeps_every_version {
        let newest = versions.last().map_or(0, |newest| newest.info.version());
        assert_eq!(versions.len() as u64, newest, "player {player} has lost versions");
    }
}
