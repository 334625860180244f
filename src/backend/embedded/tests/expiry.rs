//! Timed entries, which compaction drops without a record in the log.

use std::time::Duration;

use super::rig::{Opened, Rig};
use crate::backend::Write;
use crate::backend::conformance::entries::{has, put};
use crate::error::{Error, ErrorKind};
use crate::record::{Reserved, Revision};

const HOUR: Duration = Duration::from_secs(60 * 60);

fn with_expired_entries(rig: &Rig) -> Opened {
    let vault = rig.open();
    vault.put(["a", "b", "c"].map(|name| put(name, 1))).unwrap();
    rig.clock.advance(HOUR);
    vault
}

fn is_indexed(vault: &Opened, name: &str) -> bool {
    vault.storage.engine.index.get(&Reserved::Temporary.address(name)).unwrap().is_some()
}

#[test]
fn an_entry_that_is_written_again_during_the_compaction_stays() {
    for moment in 0..10 {
        let rig = Rig::new(1);
        let (vault, mut pauses) = (with_expired_entries(&rig), 0..);
        let write_once = || {
            if pauses.next() == Some(moment) {
                vault.put([put("b", 1)]).unwrap();
            }
        };
        vault.compact_while(write_once).unwrap();
        assert_eq!(has(&vault, "b"), pauses.start > moment);
        assert!(!is_indexed(&vault, "a"));
        assert!(vault.verify_while(|| {}).unwrap().is_sound());
    }
}

#[test]
fn a_head_that_outlasts_its_entry_is_no_damage_even_if_the_clock_goes_back() {
    let rig = Rig::new(1);
    let (start, vault) = (rig.clock.now(), rig.open());
    vault.put(Vec::from_iter((0..300).map(|n| put(&format!("{n:03}"), 1)))).unwrap();
    rig.clock.advance(HOUR);
    let mut stop_in_the_sweep = || match is_indexed(&vault, "000") {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Closed, "closing")),
    };
    vault.stepper.upkeep.lock().keeper.compact(&mut stop_in_the_sweep).unwrap_err();
    assert!(is_indexed(&vault, "298") && is_indexed(&vault, "299"));

    rig.clock.jump_to(start);
    assert!(!has(&vault, "298"));
    assert!(vault.verify_while(|| {}).unwrap().is_sound());
    vault.put([Write { revision: Some(Revision::ABSENT), ..put("298", 5) }]).unwrap();

    rig.clock.advance(HOUR);
    vault.compact().unwrap();
    assert!(has(&vault, "298") && !is_indexed(&vault, "299"));
}
