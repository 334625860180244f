//! Never two writers: each builds on all that came before it, and none writes after its successor
//! has loaded.

use crate::facts::{Facts, Start, Writer};
use crate::game::Move;
use crate::history::{History, Version, latest};

pub fn check(facts: &Facts, history: &History) {
    for (player, versions) in history {
        versions.array_windows().for_each(|[old, new]| check_builds_on(*player, old, new));
        let stored = &latest(history, *player).moves;
        check_each_run_of_moves(facts, *player, stored);
        for (number, writer) in facts.writers.iter().enumerate() {
            if writer.player == *player {
                check_shuts_out_predecessors(facts, number, writer, stored);
            }
        }
    }
}

fn check_builds_on(player: u64, old: &Version, new: &Version) {
    let (before, after) = (&old.save, &new.save);
    assert!(
        after.moves.starts_with(&before.moves)
            && after.goods.starts_with(&before.goods)
            && after.refunds.starts_with(&before.refunds)
            && after.gifts.starts_with(&before.gifts)
            && after.found.starts_with(&before.found)
            && after.trades.starts_with(&before.trades)
            && after.names.starts_with(&before.names)
            && after.mailed.starts_with(&before.mailed),
        "two writers: version {} of player {player} overwrote version {}:\n{:?}\n{:?}",
        new.info.version(),
        old.info.version(),
        new.save,
        old.save,
    );
}

/// A writer's moves are stored together, in order, and straight after what it loaded.
fn check_each_run_of_moves(facts: &Facts, player: u64, stored: &[Move]) {
    let mut before = 0;
    for run in stored.chunk_by(|a, b| a.0 == b.0) {
        let (number, writer) = (run[0].0, &facts.writers[run[0].0]);
        let made = (1..=writer.moves_made).map(|count| (number, count));
        assert!(
            writer.player == player && run.iter().copied().eq(made.take(run.len())),
            "two writers: player {player} has {run:?}, which writer {number} never had"
        );
        match &writer.start {
            Start::Loaded { moves, .. } => assert!(
                moves[..] == stored[..before],
                "two writers: another wrote between the load and the save of writer {number}"
            ),
            Start::Operator => {
                assert!(!stored[..before].contains(&run[0]), "an edit applied twice")
            }
            Start::OnDefaults | Start::Unseen => panic!("writer {number} saved without a load"),
        }
        before += run.len();
    }
}

/// This holds even if `successor` never writes, and so overwrites nothing.
fn check_shuts_out_predecessors(facts: &Facts, number: usize, successor: &Writer, stored: &[Move]) {
    let Start::Loaded { moves: loaded, .. } = &successor.start else { return };
    assert!(stored.starts_with(loaded), "writer {number} loaded moves that are not stored");
    for late in &stored[loaded.len()..] {
        // The order of two loads that overlap does not tell which had the lock first.
        let came_before = loaded.contains(&(late.0, 1))
            || matches!(facts.writers[late.0].start, Start::Loaded { at, .. } if at < successor.began);
        assert!(!came_before, "two writers: {late:?} was stored after writer {number} had loaded");
    }
}
