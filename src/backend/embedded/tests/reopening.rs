use std::collections::BTreeMap;
use std::fs;

use pollster::block_on;

use super::{CRAMPED, Settings, Site, edit};
use crate::backend::conformance::driver::{Driver, set, value, write};
use crate::backend::{Commit, Content, Lifetime, Mutation, RESEND_WINDOW, Scan, Verdict, Write};
use crate::record::{At, LockChange, Reserved};
use crate::value::Document;

/// Each key's values, oldest first.
type Model = BTreeMap<String, Vec<u64>>;

fn play(vault: &Driver, model: &mut Model, rng: &mut fastrand::Rng) {
    for _ in 0..rng.usize(..60) {
        let (name, n) = (format!("k{}", rng.u8(..12)), rng.u64(..));
        vault.commit([set(&name, n)]);
        model.entry(name).or_default().push(n);
    }
}

#[track_caller]
fn assert_holds(vault: &Driver, model: &Model) {
    let everything = Scan::of_prefix("", 99);
    let listed = block_on(vault.backend.scan_records(&everything)).unwrap();
    let listed: Vec<_> = listed
        .iter()
        .map(|(address, state)| (address.key(), state.info().unwrap().number))
        .collect();
    assert_eq!(
        listed,
        model.iter().map(|(name, values)| (&**name, values.len() as u64)).collect::<Vec<_>>()
    );
    let counted: u64 = block_on(vault.backend.scan_stores(&everything))
        .unwrap()
        .iter()
        .map(|store| store.keys)
        .sum();
    assert_eq!(counted, model.len() as u64);
    for (name, values) in model {
        assert!(
            (1..)
                .zip(values)
                .all(|(number, n)| vault.get(name, At::Version(number)) == Some(value(*n))),
            "{name}"
        );
    }
}

#[test]
fn all_history_survives_any_mix_of_closes_kills_and_lost_indexes() {
    for seed in 0..6 {
        let (rng, mut model, mut site) =
            (&mut fastrand::Rng::with_seed(seed), Model::new(), Site::new(CRAMPED));
        for _ in 0..8 {
            let vault = site.open();
            assert_holds(&vault, &model);
            play(&vault, &mut model, rng);
            let killed = site.as_if_killed();
            drop(vault);
            match rng.u8(..5) {
                0 => {}
                1 => fs::remove_dir_all(site.file("index")).unwrap(),
                2 => edit(&site.file("index/db"), |bytes| bytes.truncate(bytes.len() / 2)),
                3 if killed.file("checkpoint").exists() => {
                    edit(&killed.file("checkpoint"), |bytes| bytes[40] ^= 1);
                    site = killed;
                }
                _ => site = killed,
            }
        }
    }
}

#[test]
fn an_older_copy_of_the_index_is_caught_up() {
    let (rng, mut model, site) =
        (&mut fastrand::Rng::with_seed(1), Model::new(), Site::new(Settings::default()));
    play(&site.open(), &mut model, rng);
    let index_files = ["index/db", "index.seal"]
        .map(|name| (site.file(name), fs::read(site.file(name)).unwrap()));
    play(&site.open(), &mut model, rng);
    index_files.iter().for_each(|(path, older)| fs::write(path, older).unwrap());
    assert_holds(&site.open(), &model);
}

/// Were the log replayed, this damage would refuse the open.
#[test]
fn opening_does_not_read_what_the_index_or_a_checkpoint_covers() {
    let site = Site::new(CRAMPED);
    let vault = site.open();
    for n in 0..200 {
        vault.commit([set(&format!("k{n}"), n)]);
    }
    drop(vault);
    edit(&site.file("00000001.pvlog"), |bytes| bytes[70] ^= 1);
    assert_eq!(site.as_if_killed().open().get("k199", At::Latest), Some(value(199)));
    fs::remove_file(site.file("checkpoint")).unwrap();
    assert!(site.as_if_killed().try_open().is_err());
    assert_eq!(site.open().get("k199", At::Latest), Some(value(199)));
}

#[test]
fn a_resent_commit_applies_once_across_restarts_and_is_unknown_past_the_window() {
    let (site, vault) = Site::new(Settings::default()).opened();
    let commit =
        Commit { in_doubt_since: Some(site.clock.now()), ..vault.prepare(1, [set("a", 1)]) };
    let first = vault.send(&commit).unwrap();
    vault.commit([set("a", 2)]);
    assert_eq!(site.as_if_killed().open().send(&commit), Ok(first.clone()));
    drop(vault);
    assert_eq!(site.open().send(&commit), Ok(first));

    site.clock.advance(RESEND_WINDOW * 2);
    drop(site.open());
    let vault = site.open();
    assert_eq!(vault.send(&commit), Ok(Verdict::Forgotten));
    assert_eq!(vault.get("a", At::Latest), Some(value(2)));
}

/// Returns a test of whether the lease is live.
fn take_lease(vault: &Driver) -> impl Fn(&Driver) -> bool + use<> {
    let address = Reserved::Leases.address("owner");
    let lease = Mutation::PutEntry { value: "x".into(), lifetime: Lifetime::Lease(RESEND_WINDOW) };
    vault.commit([Write::entry(address.clone(), None, lease)]);
    move |vault| block_on(vault.backend.read_entry(&address)).unwrap().is_some()
}

#[test]
fn the_last_owners_lease_is_void() {
    let (site, vault) = Site::new(Settings::default()).opened();
    let is_live = take_lease(&vault);
    assert!(is_live(&vault));
    assert!(!is_live(&site.as_if_killed().open()));
}

#[test]
fn a_lease_ignores_jumps_of_the_wall_clock() {
    let (site, vault) = Site::new(Settings::default()).opened();
    let is_live = take_lease(&vault);
    site.clock.jump_to(site.clock.now() + RESEND_WINDOW * 2);
    assert!(is_live(&vault));
    site.clock.jump_to(site.clock.now() - RESEND_WINDOW * 9);
    site.clock.advance(RESEND_WINDOW);
    assert!(!is_live(&vault));
}

#[test]
fn small_changes_take_little_disk() {
    let (site, vault) = Site::new(Settings::default()).opened();
    let mut record: Vec<u64> =
        (1..=7000u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
    for n in 0..100 {
        record[n * 61] += 1;
        let content = Content::Full(Document::encode(&record).unwrap());
        vault.commit([write("a", LockChange::Keep, Some(content))]);
    }
    drop(vault);
    // The first copy, one periodic copy at most, and less than a third for all the deltas.
    assert!(fs::metadata(site.file("00000001.pvlog")).unwrap().len() < 3 * 63_000);
}

#[cfg(unix)]
#[test]
fn other_users_can_read_nothing_that_holds_data() {
    use std::os::unix::fs::PermissionsExt;

    let site = Site::new(CRAMPED);
    site.open().commit([set("a", 1)]);
    assert!(site.file("index").is_dir());
    for entry in fs::read_dir(site.directory.path()).unwrap().map(Result::unwrap) {
        let is_private = entry.metadata().unwrap().permissions().mode() & 0o077 == 0;
        assert!(is_private || entry.file_name() == "playervault.lock", "{entry:?}");
    }
}
