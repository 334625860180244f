use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use fastrand::Rng;
use playervault::ScoreOrder::{HighestFirst, LowestFirst};
use playervault::{OrderedStore, ScoreOrder};

use super::board;
use crate::support::*;

const KEYS: [&str; 10] = ["a", "a1", "ab", "b", "0", "f", "g", "\u{1}", "Åsa", "\u{10ffff}z"];
const SCORES: [i64; 10] = [i64::MIN, i64::MIN + 1, -256, -1, 0, 1, 15, 16, i64::MAX - 1, i64::MAX];

type Model = BTreeMap<String, i64>;

fn score(rng: &mut Rng) -> i64 {
    if rng.u8(..5) == 0 { rng.i64(..) } else { rng.choice(SCORES).unwrap() }
}

fn bound(rng: &mut Rng) -> Bound<i64> {
    let score = score(rng);
    rng.choice([Bound::Unbounded, Bound::Included(score), Bound::Excluded(score)]).unwrap()
}

fn sorted(model: &Model, order: ScoreOrder) -> Vec<(String, i64)> {
    let mut rows = Vec::from_iter(model.clone());
    rows.sort_by_key(|(_, score)| Reverse(*score));
    if order == LowestFirst {
        rows.reverse();
    }
    rows
}

fn change(board: &OrderedStore, model: &mut Model, rng: &mut Rng) {
    let (key, score) = (rng.choice(KEYS).unwrap(), score(rng));
    let old = model.get(key).copied();
    let new = match rng.u8(..6) {
        0 => return assert_eq!(board.remove(key).done(), model.remove(key)),
        1 | 2 => {
            let sum = old.unwrap_or(0).checked_add(score);
            assert_eq!(board.increment(key, score).outcome().ok(), sum);
            sum
        }
        3 => {
            let best = move |old| (old < Some(score)).then_some(score);
            assert_eq!(board.update(key, best).done(), best(old));
            best(old)
        }
        _ => {
            board.set(key, score).done();
            Some(score)
        }
    };
    model.extend(new.map(|new| (key.to_owned(), new)));
}

fn compare(board: &OrderedStore, model: &Model, rng: &mut Rng) {
    let (key, order) =
        (rng.choice(KEYS).unwrap(), rng.choice([HighestFirst, LowestFirst]).unwrap());
    let mut expected = sorted(model, order);
    let rank = expected.iter().position(|row| row.0 == key).map(|place| place as u64 + 1);
    assert_eq!(
        (board.get(key).done(), board.rank(key, order).done()),
        (model.get(key).copied(), rank)
    );

    let scores = (bound(rng), bound(rng));
    expected.retain(|(_, score)| scores.contains(score));
    let listed = all_pages(rng.usize(1..6), |paging| board.list(order, scores, paging));
    let listed = Vec::from_iter(listed.into_iter().map(|row| (row.key, row.score)));
    assert_eq!(listed, expected, "{order:?} in {scores:?}");
}

#[apply(on_every_backend)]
fn a_leaderboard_is_a_sorted_map_through_compactions_and_restarts() {
    for seed in 0..3 {
        println!("seed {seed}");
        let (mut server, mut model, mut rng) =
            (Server::start(), Model::new(), Rng::with_seed(seed));
        for round in 0..4 {
            let wins = board(&server);
            for _ in 0..50 {
                change(&wins, &mut model, &mut rng);
                compare(&wins, &model, &mut rng);
            }
            let keys = all_pages(4, |paging| wins.list_keys("", paging));
            assert_eq!(keys, Vec::from_iter(model.keys().cloned()));
            drop(wins);
            if round % 2 == 1 {
                server.vault.compact().done();
            }
            server = server.restart();
        }
        assert!(server.vault.verify().done().is_sound());
    }
}
