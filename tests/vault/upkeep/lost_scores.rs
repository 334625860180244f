use playervault::ScoreOrder::HighestFirst;

use super::damage::{Part, flip_entry, remove_index, salvage};
use crate::support::*;

#[test]
fn a_salvage_leaves_each_key_of_an_ordered_store_with_one_score_and_one_row() {
    // The second write's records: the score, the removal of the old row, and the new row.
    for (kind, nth) in [("ordered", 1), ("rankings", 1), ("rankings", 2)] {
        for (part, has_index) in [(Part::Value, true), (Part::Key, true), (Part::Key, false)] {
            let board = |server: &Server| server.vault.ordered_store("Wins")?.in_scope("eu");
            let server = Server::start();
            for (key, score) in [("ada", 1), ("ada", 2), ("bob", 0)] {
                board(&server).unwrap().set(key, score).done();
            }
            let (clock, files) = (server.clock.clone(), server.stop());
            flip_entry(files.path(), kind, nth, part);
            if !has_index {
                remove_index(files.path());
            }

            let server = Server::on(salvage(files.path()).0, &clock);
            let wins = board(&server).unwrap();
            let rows = all_pages(9, |paging| wins.list(HighestFirst, .., paging));
            let scores = Vec::from_iter(rows.iter().map(|row| row.score));
            // With nothing to tell of the newer score, the older one stands.
            let ada = if kind == "ordered" && !has_index { 1 } else { 2 };
            assert_eq!(scores, [ada, 0], "{kind} {nth} {part:?} {has_index}");
            assert_eq!(wins.get("ada").done(), Some(ada));
        }
    }
}
