//! The tallies behind a rank.

use futures_util::FutureExt;
use pollster::block_on;

use super::rig::{Opened, Rig};
use crate::backend::embedded::Settings;
use crate::backend::{Backend, Direction, Span, Write};
use crate::record::{Address, Pattern, Patterns, Reserved};

fn row(number: u64) -> Address {
    Reserved::Rankings.address(&format!("{number:08}"))
}

fn put(number: u64) -> Write {
    Write::lasting(row(number), Some("x".into()))
}

fn count(vault: &Opened) -> u64 {
    let all =
        Span::of_prefix(Reserved::Rankings.prefix().as_str(), Direction::Forwards, usize::MAX);
    block_on(vault.storage.count_entries(&all)).unwrap().found
}

#[test]
fn a_row_that_is_purged_while_its_deletion_waits_is_taken_away_once() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put(Vec::from_iter((0..300).map(put))).unwrap();
    let deletion = vault.prepare(0, [Write::lasting(row(5), None)]);
    let mut reply = vault.storage.commit(&deletion);
    assert!((&mut reply).now_or_never().is_none());
    vault.purge_while(&Patterns::from_iter([Pattern::exactly(&row(5))]), || {}).unwrap();
    assert_eq!(count(&vault), 299);
    vault.stepper.write();
    block_on(reply).unwrap();
    assert_eq!(count(&vault), 299);
}

#[test]
fn tallies_follow_the_number_of_rows_however_far_those_move() {
    const ROWS: u64 = 500;
    let mut rig = Rig::new(1);
    rig.settings = Settings::default();
    let vault = rig.open();
    vault.put(Vec::from_iter((0..ROWS).map(put))).unwrap();
    for lowest in (0..10 * ROWS).step_by(50) {
        let moved = |old| [Write::lasting(row(old), None), put(old + ROWS)];
        vault.put(Vec::from_iter((lowest..lowest + 50).flat_map(moved))).unwrap();
        assert_eq!(count(&vault), ROWS);
    }
    assert!((1..=8).contains(&vault.stepper.engine.index.tally_count()));
}
