use std::time::Duration;

use futures_util::FutureExt;

use super::rig::{Rig, pausing};
use super::workload::set_policy;
use crate::backend::conformance::driver::{set, value, write};
use crate::backend::embedded::{Crash, Settings};
use crate::backend::{Backend, Content, Lifetime, Mutation, Verdict, Write};
use crate::error::ErrorKind;
use crate::record::{At, LockChange, Reserved, Retention};
use crate::value::Document;

#[test]
fn nothing_shows_before_its_sync_and_waiting_commits_share_one() {
    let vault = Rig::new(1).open();
    let commits: Vec<_> = (0..3).map(|n| vault.prepare(n, [set(&format!("k{n}"), 1)])).collect();
    let mut replies: Vec<_> = commits.iter().map(|commit| vault.storage.commit(commit)).collect();
    assert!(replies.iter_mut().all(|reply| reply.now_or_never().is_none()));
    assert_eq!(vault.get("k0", At::Latest), None);

    assert!(vault.stepper.write() && !vault.stepper.write());
    let is_applied = |reply| matches!(pollster::block_on(reply), Ok(Verdict::Applied(_)));
    assert!(replies.into_iter().all(is_applied));
}

#[test]
fn after_a_failed_sync_the_file_is_left_alone_and_the_resend_applies_once() {
    let (mut unknown, mut failed) = (0, 0);
    for seed in 0..600 {
        let rig = Rig::new(seed);
        let vault = rig.open();
        vault.put([set("a", 1)]).unwrap();
        let commit = vault.prepare(0, [set("a", 2)]);
        rig.disk().fail_one_in(Some(2 + seed as u32 % 2 * 8));
        let Err(error) = vault.send_now(&commit) else { continue };
        rig.disk().fail_one_in(None);
        let was_read = seed % 5 == 0;
        assert!(!was_read || vault.get("a", At::Latest) == Some(value(1)));
        let abandoned = rig.disk().files().remove("00000001.pvlog");

        let is_unknown = error.kind() == ErrorKind::OutcomeUnknown;
        (unknown, failed) = (unknown + u32::from(is_unknown), failed + u32::from(!is_unknown));
        let vault = match seed % 3 {
            0 => vault,
            1 => rig.restart(Crash::Kill),
            _ => rig.restart(Crash::PowerCut),
        };
        // Only a write that nobody has seen to be absent may come back.
        assert!(
            (is_unknown && !was_read) || vault.get("a", At::Latest) == Some(value(1)),
            "seed {seed}"
        );
        let resent = vault.send_now(&commit);
        assert!(matches!(resent, Ok(Verdict::Applied(applied)) if applied.versions[..] == [2]));
        if is_unknown && seed % 3 == 0 {
            assert_eq!(rig.disk().files().remove("00000001.pvlog"), abandoned);
        }
        assert_eq!(rig.restart(Crash::PowerCut).state("a").latest.unwrap().info.number, 2);
    }
    assert!(unknown > 20 && failed > 3, "{unknown} unknown, {failed} failed");
}

/// Writes until the disk is full, and returns the last value that was saved.
fn fill(rig: &Rig) -> u64 {
    let vault = rig.open();
    rig.disk().set_capacity(Some(150_000));
    let refused =
        (1..).find_map(|n| vault.put([set("a", n), set("b", n)]).err().map(|error| (n, error)));
    let (n, error) = refused.unwrap();
    assert_eq!(error.kind(), ErrorKind::DiskFull);
    assert_eq!(vault.get("a", At::Latest), Some(value(n - 1)));
    // Another program takes what is left.
    rig.disk().set_capacity(Some(rig.disk().used_bytes()));
    n - 1
}

#[test]
fn a_full_disk_is_a_clean_failure_that_passes_even_across_crashes() {
    for seed in 0..6 {
        let rig = Rig::new(seed);
        let saved = fill(&rig);
        for _ in 0..3 {
            assert_eq!(rig.restart(Crash::PowerCut).get("b", At::Latest), Some(value(saved)));
        }
        let vault = rig.restart(Crash::Kill);
        rig.disk().set_capacity(None);
        vault.put([set("a", 0)]).unwrap();
        assert_eq!(rig.restart(Crash::PowerCut).get("a", At::Version(saved + 1)), Some(value(0)));
    }
}

#[test]
fn on_a_full_disk_retention_can_be_shortened_and_compaction_makes_room() {
    let rig = Rig::new(1);
    let saved = fill(&rig);
    let (full, vault) = (rig.disk().used_bytes(), rig.restart(Crash::Kill));
    vault.put([set_policy(&Retention::default().keep_for(Duration::ZERO))]).unwrap();

    assert_eq!(vault.compact().unwrap().versions_dropped, 2 * (saved - 1));
    assert!(rig.disk().used_bytes() < full / 4);
    assert_eq!(vault.get("a", At::Latest), Some(value(saved)));
    (0..100).for_each(|n| drop(vault.put([set("a", n)]).unwrap()));
}

/// Each shape takes more room in the archive than in the log, or would if runs ended too soon.
#[test]
fn compactions_that_find_nothing_to_drop_leave_the_room_for_one_that_does() {
    for (record_bytes, entry_bytes, rounds) in
        [(20_000, 0, 500), (1_000, 3_000, 100), (300, 250, 300)]
    {
        let mut rig = Rig::new(1);
        rig.settings = Settings {
            min_segment_bytes: 64 << 10,
            min_pack_bytes: 4 << 10,
            spare_bytes: 8 << 10,
            ..Settings::default()
        };
        let (vault, mut rng) = (rig.open(), fastrand::Rng::with_seed(1));
        let mut noise = |len| (0..len).map(|_| rng.u8(..)).collect::<Vec<_>>();
        let mut records = [(); 4].map(|()| noise(record_bytes));
        for (round, key) in (0..rounds).flat_map(|round| (0..4).map(move |key| (round, key))) {
            let changed = if entry_bytes == 0 { 1 } else { record_bytes };
            records[key][..changed].copy_from_slice(&noise(changed));
            let record = Document::encode(serde_bytes::Bytes::new(&records[key])).unwrap();
            let entry = Mutation::PutEntry {
                value: noise(entry_bytes).into(),
                lifetime: Lifetime::Forever,
            };
            let entry =
                Write::entry(Reserved::Receipts.address(&format!("{key} {round}")), None, entry);
            vault
                .put([
                    write(&format!("k{key}"), LockChange::Keep, Some(Content::Full(record))),
                    entry,
                ])
                .unwrap();
        }
        let full = rig.disk().used_bytes();
        rig.disk().set_capacity(Some(full));
        for _ in 0..3 {
            rig.clock.advance(Duration::from_secs(120));
            vault.stepper.tend(&mut pausing(|| {}));
        }
        vault.put([set_policy(&Retention::default().keep_for(Duration::ZERO))]).unwrap();
        assert_eq!(vault.compact().unwrap().versions_dropped, 4 * (rounds - 1), "{record_bytes}");
        vault.put([set("a", 1)]).unwrap();
    }
}

#[test]
fn room_is_made_from_a_store_that_sorts_after_one_that_grows_in_the_archive() {
    for seed in 0..4 {
        let mut rig = Rig::new(seed);
        rig.settings = Settings {
            min_segment_bytes: 32 << 10,
            min_pack_bytes: 2 << 10,
            spare_bytes: 8 << 10,
            ..Settings::default()
        };
        let (vault, mut rng) = (rig.open(), fastrand::Rng::with_seed(seed));
        let mut noise = |len| (0..len).map(|_| rng.u8(..)).collect::<Vec<_>>();
        for n in 0..400 {
            let value = Document::encode(serde_bytes::Bytes::new(&noise(1000))).unwrap();
            vault
                .put([write(&format!("k{}", n % 50), LockChange::Keep, Some(Content::Full(value)))])
                .unwrap();
        }
        vault.compact().unwrap();
        rig.disk().set_capacity(Some(rig.disk().used_bytes() + 200_000));
        let mut add_entry = || {
            let put = Mutation::PutEntry { value: noise(200).into(), lifetime: Lifetime::Forever };
            vault.put([Write::entry(
                Reserved::Receipts.address(&format!("{:x?}", noise(8))),
                None,
                put,
            )])
        };
        while add_entry().is_ok() {}
        assert_eq!(vault.compact().unwrap_err().kind(), ErrorKind::DiskFull);

        vault.put([set_policy(&Retention::default().keep_for(Duration::ZERO))]).unwrap();
        assert_eq!(vault.compact().unwrap().versions_dropped, 350);
        add_entry().unwrap();
    }
}
