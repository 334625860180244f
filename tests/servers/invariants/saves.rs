//! No acknowledged save is lost, and none holds half a transaction.

use crate::facts::{Acknowledged, Facts, Start};
use crate::history::{History, latest};

pub fn check(facts: &Facts, history: &History) {
    facts.acknowledged.iter().for_each(|word| check_acknowledged(facts, history, word));
    for (&(player, version), &writer) in &facts.saved_versions {
        check_saved_event(facts, history, player, version, writer);
    }
    for version in history.values().flatten() {
        let save = &version.save;
        assert_eq!(save.moves.len(), save.move_count, "half a transaction: {version:?}");
    }
}

fn check_acknowledged(facts: &Facts, history: &History, word: &Acknowledged) {
    let Acknowledged { last, at, by } = word;
    let player = facts.writers[last.0].player;
    assert!(
        latest(history, player).moves.contains(last),
        "lost save: {by} acknowledged {last:?}, which player {player} lacks"
    );
    for (number, later) in facts.writers.iter().enumerate() {
        if let Start::Loaded { moves, .. } = &later.start
            && later.player == player
            && later.began > *at
        {
            assert!(moves.contains(last), "lost save: writer {number} loaded without {last:?}");
        }
    }
}

/// This covers autosaves, which nothing else acknowledges.
fn check_saved_event(facts: &Facts, history: &History, player: u64, number: u64, writer: usize) {
    let versions = &history[&player];
    assert!(
        versions.last().is_some_and(|newest| newest.info.version() >= number),
        "lost save: writer {writer} saved version {number} of player {player}"
    );
    if let Some(version) = versions.iter().find(|version| version.info.version() == number)
        && let Start::Loaded { moves: loaded, .. } = &facts.writers[writer].start
    {
        let added = version.save.moves.strip_prefix(&loaded[..]);
        assert!(
            added.is_some_and(|added| added.iter().all(|(by, _)| *by == writer)),
            "lost save: version {number} of player {player} is not what writer {writer} saved"
        );
    }
}
