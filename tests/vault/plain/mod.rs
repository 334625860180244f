//! Ordered stores, temporary stores and shards.

mod bad_input;
mod copies;
mod damaged;
mod model;
mod ordered;
mod shards;
mod temporary;

use playervault::{OrderedStore, ScoreOrder, TemporaryStore};

use crate::support::*;

fn board(server: &Server) -> OrderedStore {
    server.vault.ordered_store("Wins").unwrap()
}

fn invites(server: &Server) -> TemporaryStore {
    server.vault.temporary_store("Invites").unwrap()
}

/// Every row, highest first, as `key=score`.
fn rows(board: &OrderedStore) -> Vec<String> {
    let rows = all_pages(3, |paging| board.list(ScoreOrder::HighestFirst, .., paging));
    rows.iter().map(|row| format!("{}={}", row.key, row.score)).collect()
}

#[track_caller]
fn number(store: &TemporaryStore, key: &str) -> Option<i64> {
    store.get(key).done()
}
