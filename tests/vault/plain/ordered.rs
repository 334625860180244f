use playervault::Paging;
use playervault::ScoreOrder::{HighestFirst, LowestFirst};

use super::{board, invites, number, rows};
use crate::support::*;

#[apply(on_every_backend)]
fn stores_scopes_and_kinds_of_store_are_apart() {
    let server = Server::start();
    let (wins, longer) = (board(&server), server.vault.ordered_store("Wins2").unwrap());
    let season = wins.in_scope("season 1").unwrap();
    for (board, score) in [(&wins, 1), (&season, 2), (&longer, 3)] {
        board.set("ada", score).done();
    }
    assert_eq!([&wins, &season, &longer].map(rows), [["ada=1"], ["ada=2"], ["ada=3"]]);
    assert_eq!(wins.in_scope("global").unwrap().rank("ada", HighestFirst).done(), Some(1));
    assert_eq!(server.vault.store("Wins").unwrap().get::<i64>("ada").done(), None);
    assert_eq!(number(&server.vault.temporary_store("Wins").unwrap(), "ada"), None);

    invites(&server).in_scope("eu").unwrap().set("ada", &1, HOUR).done();
    assert_eq!(number(&invites(&server), "ada"), None);
    assert_eq!(server.vault.list_stores("", Paging::default()).done().items, []);
}

#[apply(on_every_backend)]
fn two_servers_that_race_lose_no_increment_and_leave_one_row_a_key() {
    let (server, keys) = (Server::start(), ["ada", "bob"]);
    let neighbour = server.neighbour();
    let boards = [board(&server), board(&neighbour)];
    let race = |n: usize| boards[n % 2].increment(keys[n / 2 % 2], 1);
    for increment in Vec::from_iter((0..120).map(race)) {
        increment.done();
    }
    assert_eq!(rows(&boards[0]), ["ada=60", "bob=60"]);
}

#[apply(on_every_backend)]
fn an_update_that_is_overtaken_runs_again() {
    let server = Server::start();
    let (wins, neighbour) = (board(&server), server.neighbour());
    wins.set("ada", 1).done();
    let (held, doubled) = server.stall(|| wins.update("ada", |old| Some(old? * 2)));
    board(&neighbour).set("ada", 10).done();
    server.heal();
    assert_eq!((doubled.done(), held.hits()), (Some(20), 1));
    assert_eq!(rows(&wins), ["ada=20"]);
}

#[apply(on_every_backend)]
fn an_increment_whose_reply_is_lost_applies_once_though_others_wrote_since() {
    let server = Server::start();
    let wins = board(&server);
    server.inject(Fault::fail_after(Requests::Writes).times(1));
    let (_held, increment) = server.stall(|| wins.increment("ada", 1));
    assert_eq!(board(&server.neighbour()).increment("ada", 10).done(), 11);
    server.heal();
    assert_eq!(increment.done(), 1);
    assert_eq!(rows(&wins), ["ada=11"]);
}

#[apply(on_every_backend)]
fn calls_for_one_key_run_in_order_through_retries() {
    let server = Server::start();
    let wins = board(&server);
    server.inject(Fault::fail_before(Requests::Writes).times(ATTEMPTS - 1));
    drop((wins.set("ada", 5), wins.remove("ada"), wins.increment("ada", 2)));
    assert_eq!(wins.rank("ada", LowestFirst).done(), Some(1));
    assert_eq!(rows(&wins), ["ada=2"]);
}

#[apply(on_every_backend)]
fn a_cursor_outlasts_its_row_and_a_restart() {
    let server = Server::start();
    for key in ["a", "b", "c", "d"] {
        board(&server).set(key, 7).done();
    }
    let next = board(&server).list(LowestFirst, 7..=7, Paging::first(2)).done().next.unwrap();
    board(&server).remove("c").done();
    let (server, resumed) = (server.restart(), Paging::resume(next.cursor().unwrap(), 9));
    let rest = board(&server).list(LowestFirst, 7..=7, resumed).done();
    assert_eq!(Vec::from_iter(rest.items.iter().map(|row| &row.key)), ["b", "a"]);
}

#[apply(on_every_backend)]
fn ranks_and_pages_go_on_past_one_step_of_rows_or_of_removed_rows() {
    const COUNT: i64 = 2100;
    let server = Server::start();
    let wins = board(&server);
    for set in Vec::from_iter((0..COUNT).map(|n| wins.set(&n.to_string(), n))) {
        set.done();
    }
    let ranks = [HighestFirst, LowestFirst].map(|order| wins.rank("9", order).done());
    assert_eq!(ranks, [Some(COUNT as u64 - 9), Some(10)]);

    for removal in Vec::from_iter((2..COUNT).map(|n| wins.remove(&n.to_string()))) {
        removal.done();
    }
    assert_eq!(rows(&wins), ["1=1", "0=0"]);
    assert_eq!(wins.rank("0", HighestFirst).done(), Some(2));
}
