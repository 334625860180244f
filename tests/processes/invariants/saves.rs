//! Every acknowledged save is stored, and none twice.

use std::collections::BTreeSet;

use crate::facts::Facts;
use crate::game::servers_of;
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
    let pairs = (2..).zip(record.versions.array_windows());
    let repeats = pairs.filter(|(number, [old, new])| old == new && !excused.contains(number));
    let repeats = Vec::from_iter(repeats.map(|(number, _)| number));
    // A purchase that is refunded before its delivery moves only the ledger position.
    let refunded = record.ledger.iter().filter(|entry| entry.is_refunded);
    let cancelled = refunded.filter(|its| servers_of(&record.latest.goods, its.receipt).is_empty());
    assert!(
        repeats.len() <= cancelled.count(),
        "a save applied twice: versions {repeats:?} of player {player} repeat the last"
    );
}
