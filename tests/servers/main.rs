//! Several game servers on one storage, through seeded bad days. Only the public API is used.
//!
//! A run takes random `actions`, notes in `facts` what the servers were told, and holds the stored
//! `history` against them with the `invariants`.
//!
//! `PLAYERVAULT_SERVER_SEEDS=7` or `=0..5000` picks the seeds.

#![cfg(feature = "server")]

mod actions;
mod ending;
mod facts;
mod game;
mod history;
mod invariants;
mod observe;
mod reached;
mod run;
mod server;
mod world;

use std::ops::Range;

use reached::Reached;

const DEFAULT_SEEDS: Range<u64> = 0..50;

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("PLAYERVAULT_SERVER_SEEDS") else { return DEFAULT_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("seeds are given as `7` or `0..5000`");
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "PLAYERVAULT_SERVER_SEEDS names no seed");
    seeds
}

#[test]
fn no_second_writer_no_lost_save_and_every_purchase_and_item_once() {
    let (seeds, mut reached) = (chosen_seeds(), Reached::default());
    for seed in seeds.clone() {
        reached.add(&run::run(seed).reached);
    }
    println!("seeds {seeds:?} reached:\n{reached}");
    // A few seeds, picked to repeat a failure, need not reach everything.
    if seeds.count() >= DEFAULT_SEEDS.count() {
        reached.assert_every_case();
    }
}

#[test]
fn a_seed_gives_the_same_run_twice() {
    let runs = [1, 2, 3, 4].map(run::run);
    for (seed, first) in (1..).zip(&runs) {
        let second = run::run(seed);
        assert_eq!(first.journal, second.journal, "seed {seed}");
        assert!(first.files == second.files, "seed {seed} left other bytes on the disk");
    }
    assert_ne!(runs[0].journal, runs[1].journal);
}
