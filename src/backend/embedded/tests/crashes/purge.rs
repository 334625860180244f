//! Wherever a purge stops, each key is whole or gone, others lose nothing, and it can be run again.

use std::cell::Cell;

use super::super::purge::{fill, holders};
use super::super::rig::{Opened, Rig};
use crate::backend::conformance::driver::{set, value};
use crate::backend::conformance::purge::user_12;
use crate::backend::embedded::Crash;
use crate::record::At;

/// Purges while another key is saved, and returns whether that worked. `saved` is its last save.
fn purge_beside_saves(vault: &Opened, saved: &Cell<u64>) -> bool {
    let mut pauses = 0;
    let meanwhile = || {
        pauses += 1;
        if pauses % 9 == 0 && vault.put([set("busy", saved.get() + 1)]).is_ok() {
            saved.update(|n| n + 1);
            vault.stepper.engine.index.checkpoint();
        }
    };
    vault.purge_while(&user_12(), meanwhile).is_ok()
}

fn check_and_finish(rig: &Rig, has_returned: bool, saved: u64, label: &str) {
    let vault = rig.open();
    let findings = vault.verify_while(|| {}).unwrap();
    assert!(findings.is_sound(), "{label}: {findings:?}");
    let versions = [At::Version(1), At::Latest].map(|at| vault.get("User_12", at).is_some());
    assert!(versions == [false; 2] || (versions == [true; 2] && !has_returned), "{label}");
    if !has_returned {
        vault.purge_while(&user_12(), || {}).unwrap();
    }
    assert_eq!(holders(rig.disk().files()), [""; 0], "{label}");
    assert_eq!(vault.remnants(&user_12()), [].into(), "{label}");
    assert_eq!(vault.get("User_123", At::Version(1)), Some(value(1)), "{label}");
    let newest = vault.get("busy", At::Latest).unwrap();
    assert!([value(saved), value(saved + 1)].contains(&newest), "{label}");
}

fn prepared(seed: u64) -> (Rig, Opened, Cell<u64>) {
    let rig = Rig::new(seed);
    let vault = rig.open();
    fill(&|writes| drop(vault.put(writes).unwrap()), &|| _ = vault.compact().unwrap());
    vault.put([set("busy", 0)]).unwrap();
    vault.stepper.engine.index.checkpoint();
    (rig, vault, Cell::new(0))
}

#[test]
fn a_crash_at_each_step_of_a_purge_is_mended_by_running_it_again() {
    for step in 0.. {
        let (rig, vault, saved) = prepared(step);
        rig.disk().stop_after(step);
        let has_returned = purge_beside_saves(&vault, &saved);
        let is_over = !rig.disk().is_stopped();
        rig.disk().crash(if step % 3 == 0 { Crash::Kill } else { Crash::PowerCut });
        check_and_finish(&rig, has_returned, saved.get(), &format!("step {step}"));
        if is_over {
            return assert!(has_returned && saved.get() > 0);
        }
    }
}

#[test]
fn a_purge_that_a_failing_disk_cuts_short_is_mended_likewise() {
    let mut failures = 0;
    for seed in super::seeds(60) {
        let (rig, vault, saved) = prepared(seed);
        rig.disk().fail_one_in(Some([10, 60][seed as usize % 2]));
        let has_returned = purge_beside_saves(&vault, &saved);
        failures += u32::from(!has_returned);
        vault.stepper.close();
        rig.disk().fail_one_in(None);
        rig.disk().crash(Crash::PowerCut);
        check_and_finish(&rig, has_returned, saved.get(), &format!("seed {seed}"));
    }
    assert!(failures > 10);
}
