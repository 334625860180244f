//! Compaction and backup beside commits.

use std::time::Duration;

use super::rig::{Opened, Rig, pausing};
use super::workload::{pin, set_policy};
use crate::backend::conformance::driver::{key, set, value};
use crate::backend::embedded::Crash;
use crate::backend::{Commit, Content, Mutation, NewVersion, RESEND_WINDOW, Verdict, Write};
use crate::error::ErrorKind;
use crate::record::{Annotations, At, Cause, LockChange, PinChange, Reserved, Retention};

const MINUTE: Duration = Duration::from_secs(60);

fn autosave(name: &str, n: u64) -> Write {
    let content = Content::Full(value(n));
    let version = NewVersion { content, annotations: Annotations::caused_by(Cause::Autosave) };
    Write::entry(
        key(name),
        None,
        Mutation::Record { lock: LockChange::Keep, version: Some(version.into()) },
    )
}

/// Six keys whose first two versions compaction would drop.
fn with_expired_versions(rig: &Rig) -> Opened {
    let vault = rig.open();
    vault.put([set_policy(&Retention::default().keep_for(Duration::ZERO))]).unwrap();
    for (n, key) in (1..=3).flat_map(|n| (0..6).map(move |key| (n, key))) {
        vault.put([set(&format!("k{key}"), n)]).unwrap();
    }
    vault
}

/// Runs `once` in the pause numbered `pause` of a compaction. Returns `None` if there is none.
fn compact_with<T>(vault: &Opened, pause: usize, once: impl Fn() -> T) -> Option<T> {
    let (mut pauses, mut outcome) = (0.., None);
    vault
        .compact_while(|| outcome = outcome.take().or((pauses.next() == Some(pause)).then(&once)))
        .unwrap();
    outcome
}

#[test]
fn the_disk_levels_off_under_steady_play() {
    let rig = Rig::new(1);
    let vault = rig.open();
    let policy = Retention::everything().keep_for(120 * MINUTE).thin_after(5 * MINUTE, 20 * MINUTE);
    vault.put([set_policy(&policy)]).unwrap();
    let peak_of_three_hours = |_| {
        let minute = |n| {
            rig.clock.advance(MINUTE);
            (0..4)
                .for_each(|player| drop(vault.put([autosave(&format!("k{player}"), n)]).unwrap()));
            vault.stepper.checkpoint_if_due();
            vault.stepper.tend(&mut pausing(|| {}));
            rig.disk().used_bytes()
        };
        (0..180).map(minute).max().unwrap()
    };
    let peaks: Vec<_> = (0..8).map(peak_of_three_hours).collect();
    assert!(peaks.iter().all(|peak| *peak < peaks[1] * 5 / 4 && *peak < 60_000), "{peaks:?}");
}

#[test]
fn a_quiet_vault_expires_its_history_by_itself() {
    let rig = Rig::new(1);
    let vault = rig.open();
    (1..=2).for_each(|n| drop(vault.put([set("a", n)]).unwrap()));
    for day in 1..=31 {
        assert_eq!(vault.try_get("a", At::Version(1)).is_ok(), day <= 30, "day {day}");
        rig.clock.advance(24 * 60 * MINUTE + MINUTE);
        vault.stepper.tend(&mut pausing(|| {}));
    }
}

#[test]
fn a_pin_made_at_any_moment_of_a_compaction_holds_or_is_refused() {
    let mut held = 0;
    for pause in 0.. {
        let rig = Rig::new(1);
        let vault = with_expired_versions(&rig);
        match compact_with(&vault, pause, || vault.put([pin(key("k0"), PinChange::Pin(1))])) {
            Some(Ok(_)) => held += 1,
            Some(Err(error)) => {
                assert_eq!(error.kind(), ErrorKind::NotFound);
                continue;
            }
            None => break,
        }
        let vault = rig.restart(Crash::PowerCut);
        assert_eq!(vault.get("k0", At::Version(1)), Some(value(1)), "pause {pause}");
        assert!(vault.try_get("k0", At::Version(2)).is_err());
    }
    assert!(held > 3);
}

#[test]
fn nothing_goes_after_a_longer_retention_is_acknowledged() {
    for pause in 0.. {
        let vault = with_expired_versions(&Rig::new(1));
        let kept = || {
            (0..6).filter(|key| vault.try_get(&format!("k{key}"), At::Version(1)).is_ok()).count()
        };
        let lengthen =
            || vault.put([set_policy(&Retention::everything())]).map(|_| kept()).unwrap();
        let Some(kept_then) = compact_with(&vault, pause, lengthen) else {
            return assert!(pause > 6);
        };
        assert_eq!(kept(), kept_then, "pause {pause}");
    }
}

#[test]
fn commits_and_revisions_are_remembered_when_their_records_are_gone() {
    let rig = Rig::new(1);
    let vault = rig.open();
    let delete = Write::entry(Reserved::Receipts.address("x"), None, Mutation::DeleteEntry);
    let commit = Commit { in_doubt_since: Some(rig.clock.now()), ..vault.prepare(1, [delete]) };
    let Ok(Verdict::Applied(first)) = vault.send_now(&commit) else { panic!() };
    vault.compact().unwrap();

    let vault = rig.restart(Crash::PowerCut);
    assert_eq!(vault.send_now(&commit), Ok(Verdict::Applied(first.clone())));
    assert!(
        matches!(vault.put([set("a", 1)]), Ok(Verdict::Applied(next)) if next.revision > first.revision)
    );
    rig.clock.advance(2 * RESEND_WINDOW);
    vault.compact().unwrap();
    assert_eq!(rig.restart(Crash::PowerCut).send_now(&commit), Ok(Verdict::Forgotten));
}

#[test]
fn a_backup_is_of_one_moment_and_one_that_was_cut_short_never_opens() {
    let rig = Rig::new(1);
    let (vault, mut n) = (rig.open(), 0);
    let mut write_all = || {
        n += 1;
        vault.put((0..12).map(|key| set(&format!("k{key}"), n)).collect::<Vec<_>>()).unwrap();
        n
    };
    for step in 0.. {
        let (moment, backup, mut pauses) = (write_all(), rig.neighbour(), 0..);
        backup.disk().stop_after(step);
        let outcome = vault.backup_while(&backup, || {
            if pauses.next() == Some(5) {
                write_all();
            }
        });
        backup.disk().crash(Crash::PowerCut);
        if backup.disk().files().keys().all(|name| name.starts_with('.')) {
            assert!(outcome.is_err());
            continue;
        }
        match backup.try_open() {
            Ok(copy) => {
                assert!(
                    (0..12)
                        .all(|key| copy.get(&format!("k{key}"), At::Latest) == Some(value(moment)))
                );
                assert_eq!(copy.get("k0", At::Version(1)), Some(value(1)));
            }
            Err(error) => {
                assert!(outcome.is_err() && error.to_string().contains("not finished"), "{error}")
            }
        }
        if outcome.is_ok() {
            return assert!(step > 20);
        }
    }
}

#[test]
fn a_version_that_is_thinned_just_after_an_expired_one_has_no_stand_in() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put([set_policy(&Retention::default().keep_for(60 * MINUTE)), set("a", 1)]).unwrap();
    vault.put([pin(key("a"), PinChange::Pin(1))]).unwrap();
    let mut times = Vec::new();
    for write in [set("a", 2), autosave("a", 3), autosave("a", 4)] {
        rig.clock.advance(MINUTE);
        times.push(rig.clock.now());
        vault.put([write]).unwrap();
    }
    rig.clock.advance(60 * MINUTE - MINUTE / 2);
    assert_eq!(vault.compact().unwrap().versions_dropped, 2);
    for at in [At::Version(3), At::Time(times[1])] {
        assert_eq!(vault.try_get("a", at).unwrap_err().kind(), ErrorKind::NotFound);
    }
}
