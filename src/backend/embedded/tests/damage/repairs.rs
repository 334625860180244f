//! How a vault gets over damage to a value.

use std::time::Duration;

use super::super::rig::{Opened, Rig};
use super::super::workload::set_policy;
use crate::backend::conformance::driver::{key, set, value, write};
use crate::backend::embedded::Crash;
use crate::backend::embedded::disk::Disk;
use crate::backend::embedded::index::Durable;
use crate::backend::embedded::logged;
use crate::backend::{Content, Write};
use crate::delta::compare;
use crate::error::ErrorKind;
use crate::record::{At, Cause, LockChange, Retention};
use crate::value::Document;

/// Damages the value of the first version in the log, under the running engine.
fn damage_first_value(rig: &Rig) {
    let file = rig.disk().mount().open("00000001.pvlog").unwrap();
    file.write_at(300, &[0xff, 0, 0xff]).and_then(|()| file.sync()).unwrap();
}

#[track_caller]
fn assert_damaged(vault: &Opened, at: At) {
    assert_eq!(vault.try_get("a", at).unwrap_err().kind(), ErrorKind::Corrupt);
}

#[test]
fn a_full_write_heals_a_damaged_key() {
    let rig = Rig::new(1);
    rig.open().put([set("a", 1)]).unwrap();
    damage_first_value(&rig);
    let vault = rig.restart(Crash::Kill);
    assert_damaged(&vault, At::Latest);
    vault.put([set("a", 2)]).unwrap();
    assert_eq!(rig.restart(Crash::Kill).get("a", At::Latest), Some(value(2)));
}

#[test]
fn once_damage_is_seen_no_delta_is_built_on_it() {
    let ways_to_see: [fn(&Opened); 3] = [
        |vault| assert_damaged(vault, At::Version(1)),
        |vault| assert!(!vault.verify_while(|| {}).unwrap().is_sound()),
        |vault| assert!(vault.compact().is_ok()),
    ];
    for see in ways_to_see {
        let rig = Rig::new(1);
        let vault = rig.open();
        (1..=2).for_each(|n| drop(vault.put([set("a", n)]).unwrap()));
        let revision = vault.state("a").revision;
        damage_first_value(&rig);
        see(&vault);
        // As a live player's save would, which then sends its value whole.
        let splices = compare(value(2).as_msgpack(), value(3).as_msgpack(), 99).unwrap();
        let save = write("a", LockChange::Keep, Some(Content::Splices(splices)));
        let save = Write { revision: Some(revision), ..save };
        assert_eq!(vault.put([save]).unwrap_err().kind(), ErrorKind::Corrupt);
        vault.put([set("a", 3)]).unwrap();
        assert_eq!(rig.restart(Crash::Kill).get("a", At::Latest), Some(value(3)));
    }
}

#[test]
fn a_damaged_value_stays_an_error_through_compaction_and_backup_until_it_expires() {
    let rig = Rig::new(1);
    rig.open().put([set("a", 1), set("b", 1)]).unwrap();
    damage_first_value(&rig);
    let (vault, backup) = (rig.restart(Crash::Kill), rig.neighbour());
    vault.compact().unwrap();
    assert_eq!(vault.backup_while(&backup, || {}).unwrap().losses.len(), 1);
    for vault in [&vault, &backup.open()] {
        assert_damaged(vault, At::Latest);
        assert_eq!(vault.get("b", At::Latest), Some(value(1)));
        let losses = vault.verify_while(|| {}).unwrap().losses;
        assert_eq!(
            losses[0].to_string(),
            r#"store "Store", key "a": version 1, and with that the current value"#
        );
    }

    vault.put([set("a", 2), set_policy(&Retention::default().keep_for(Duration::ZERO))]).unwrap();
    vault.compact().unwrap();
    assert!(vault.verify_while(|| {}).unwrap().is_sound());
}

#[test]
fn verify_names_a_key_for_which_the_index_is_wrong() {
    let vault = Rig::new(1).open();
    let engine = &vault.stepper.engine;
    vault.put([set("a", 1), set("b", 1)]).unwrap();
    let location = engine.index.get(&key("a")).unwrap().unwrap().location().unwrap();
    vault.put([set("a", 2)]).unwrap();
    let logged = logged::read_meta(&engine.segments, &key("a"), location).unwrap();
    engine.index.publish([Durable { logged, old: None, location }], engine.index.position());

    let findings = vault.verify_while(|| {}).unwrap();
    assert!(findings.losses.is_empty());
    assert!(
        matches!(&findings.damage[..], [only] if only.to_string().contains("key \"a\": the index disagrees"))
    );
}

#[test]
fn a_run_that_cannot_be_listed_does_not_stop_compaction_and_expires_like_any_other() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put([set("a", 1), set("b", 1)]).unwrap();
    vault.compact().unwrap();
    let file = rig.disk().mount().open("00000001.pvpack").unwrap();
    file.write_at(24, &[0xff, 0, 0xff]).and_then(|()| file.sync()).unwrap();

    assert!(vault.compact().unwrap().met_losses);
    assert_damaged(&vault, At::Latest);
    vault.put([set("a", 2)]).unwrap();
    let vault = rig.restart(Crash::Kill);
    vault.compact().unwrap();
    assert_damaged(&vault, At::Version(1));
    assert_eq!(vault.get("a", At::Latest), Some(value(2)));

    vault.put([set_policy(&Retention::default().keep_for(Duration::ZERO))]).unwrap();
    vault.compact().unwrap();
    assert!(vault.verify_while(|| {}).unwrap().is_sound());
}

#[test]
fn a_pack_that_has_gone_missing_is_not_given_up_for_lost() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put([set("a", 1)]).unwrap();
    vault.compact().unwrap();
    let pack = rig.disk().files().remove("00000001.pvpack");
    rig.disk().replace_file("00000001.pvpack", None);
    assert_eq!(rig.restart(Crash::Kill).compact().unwrap_err().kind(), ErrorKind::Corrupt);
    rig.disk().replace_file("00000001.pvpack", pack);
    assert_eq!(rig.restart(Crash::Kill).get("a", At::Latest), Some(value(1)));
}

#[test]
fn salvage_restores_the_newest_readable_version_under_a_new_number() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put([set("a", 1)]).unwrap();
    rig.clock.advance(Duration::from_secs(1));
    let (lost, lost_at) = (Document::encode("soon lost").unwrap(), rig.clock.now());
    vault.put([write("a", LockChange::Keep, Some(Content::Full(lost)))]).unwrap();
    rig.clock.advance(Duration::from_secs(1));
    rig.edit("00000001.pvlog", |bytes| {
        let at = memchr::memmem::find(bytes, b"soon lost").unwrap();
        bytes[at] ^= 1;
    });

    let salvaged = rig.salvage().unwrap().0.open();
    let latest = salvaged.state("a").latest.unwrap();
    assert_eq!(
        (latest.info.number, latest.info.causes, latest.value),
        (3, Cause::Restore.into(), Some(value(1)))
    );
    for at in [At::Version(2), At::Time(lost_at)] {
        assert_eq!(salvaged.try_get("a", at).unwrap_err().kind(), ErrorKind::NotFound);
    }
}
