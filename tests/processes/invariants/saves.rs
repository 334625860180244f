//! Every acknowledged save is stored, and none twice.

use std::collections::BTreeSet;

use crate::facts::Facts;
use crate::stored::Record;

pub fn check(facts: &Facts, player: u64, record: &Record) {
    let sessions = facts.sessions.iter().enumerate().filter(|(_, its)| its.player == player);
    let mut claimed = BTreeSet::new();
    for (id, session) in sessions.clone() {
        let stay = record.latest.stays.iter().find(|stay| stay.session == id);
        assert!(
            stay.map_or(0, |stay| stay.moves) >= session.moves_acknowledged,
            "a lost save: {stay:?} is stored of session {id}, {session:?}"
        );
        for &version in &session.versions {
            assert!(
                version <= record.versions.len() as u64 && claimed.insert(version),
                "a lost save: version {version} of player {player} is not that of session {id}"
            );
        }
    }

    // A session that could not learn what became of a save rightly writes the same data again.
    let in_doubt = sessions.filter(|(_, session)| session.has_failed_to_save);
    let excused = BTreeSet::from_iter(in_doubt.flat_map(|(_, session)| session.versions.clone()));
    for (number, [old, new]) in (2..).zip(record.versions.array_windows()) {
        assert!(
            old != new || excused.contains(&number),
            "a save applied twice: version {number} of player {player} repeats the last"
        );
    }
}
