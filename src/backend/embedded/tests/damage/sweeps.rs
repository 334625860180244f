//! Damage to every byte and every file in turn.

use super::super::rig::Rig;
use super::end_mark;
use super::oracle::{Specimen, Stop};
use crate::backend::conformance::driver::{set, value};
use crate::backend::embedded::Crash;
use crate::backend::embedded::index::is_index_file;
use crate::backend::embedded::recovery::is_vault_file;
use crate::error::ErrorKind;
use crate::record::At;

fn flip_each_byte(stop: Stop, is_wanted: impl Fn(&str) -> bool) {
    let (specimen, mut confined) = (Specimen::new(stop, 0), 0);
    for (name, bytes) in specimen.rig.disk().files().into_iter().filter(|(name, _)| is_wanted(name))
    {
        // The log ends in a mark and zeros, which hold nothing.
        let mark = end_mark(&bytes).filter(|_| name.ends_with(".pvlog"));
        for at in 0..mark.map_or(bytes.len(), |mark| bytes.len().min(mark + 20)) {
            let label = format!("byte {at} of {name}");
            let fate =
                specimen.suffer(&label, |rig| rig.edit(&name, |bytes| bytes[at] ^= 1 << (at % 8)));
            let holds_something = is_vault_file(&name) && mark.is_none_or(|mark| at < mark);
            assert_eq!(fate.findings.is_sound(), !holds_something, "{label}: {fate:?}");
            assert!(fate.keys_hit.is_none_or(|keys| keys <= 1), "{label}: {fate:?}");
            // With an index, only a header's damage refuses the open, and every loss has a name.
            if stop == Stop::Closed {
                assert!(fate.keys_hit.is_some() || at < 52, "{label}: {fate:?}");
                assert!(!fate.findings.has_unknown_losses, "{label}: {fate:?}");
            }
            confined += usize::from(fate.keys_hit == Some(1));
        }
    }
    assert!(confined > 100, "{confined}");
}

#[test]
fn each_byte_of_a_closed_vault() {
    flip_each_byte(Stop::Closed, |name| is_vault_file(name) || is_index_file(name));
}

#[test]
fn each_byte_of_a_killed_vault_without_an_index() {
    flip_each_byte(Stop::Killed, is_vault_file);
}

#[test]
fn each_file_removed_cut_short_or_partly_zeroed() {
    for stop in [Stop::Closed, Stop::Killed] {
        let specimen = Specimen::new(stop, 50);
        let files = specimen.rig.disk().files();
        let newest = files.keys().rfind(|name| name.ends_with(".pvlog")).unwrap();
        assert!(newest.as_str() > "00000003.pvlog");
        for (name, bytes) in &files {
            let fate = specimen
                .suffer(&format!("{stop:?}, no {name}"), |rig| rig.disk().replace_file(name, None));
            if name.ends_with(".pvlog") {
                assert!(
                    fate.keys_hit.is_none() && fate.findings.damage[0].to_string().contains(name),
                    "{fate:?}"
                );
            }
            for len in (0..bytes.len()).step_by(bytes.len() / 7 + 1) {
                let label = format!("{stop:?}, {name} from byte {len}");
                specimen.suffer(&label, |rig| rig.edit(name, |bytes| bytes.truncate(len)));
                // After a crash, zeros over the log's very end look like a write that never landed.
                if stop == Stop::Killed && name == newest && len + 300 > end_mark(bytes).unwrap() {
                    continue;
                }
                specimen.suffer(&label, |rig| {
                    rig.edit(name, |bytes| {
                        bytes[len..].iter_mut().take(300).for_each(|byte| *byte = 0)
                    })
                });
            }
        }
    }
}

#[test]
fn both_copies_lost() {
    let specimen = Specimen::new(Stop::Closed, 0);
    let remove = |suffixes: &'static [&str]| {
        move |rig: &Rig| {
            let names = rig
                .disk()
                .files()
                .into_keys()
                .filter(|name| suffixes.iter().any(|end| name.ends_with(end)));
            names.for_each(|name| rig.disk().replace_file(&name, None));
        }
    };
    let manifests = specimen.suffer("no manifests", remove(&[".pvlist"]));
    assert!(manifests.keys_hit.is_none() && manifests.findings.losses.is_empty(), "{manifests:?}");
    for suffixes in
        [&[".pvpack", ".pvkeys"][..], &[".pvlog", ".pvhead"], &[".pvlist", ".pvpack", ".pvkeys"]]
    {
        let fate = specimen.suffer(&format!("no {suffixes:?}"), remove(suffixes));
        assert!(fate.keys_hit.is_none() && !fate.findings.losses.is_empty(), "{fate:?}");
    }
}

#[test]
fn an_older_copy_of_any_files_is_caught_up_or_refused() {
    let rig = Rig::new(1);
    let mut copies = Vec::new();
    for n in 1..=6 {
        let vault = rig.restart(Crash::Kill);
        (0..8).for_each(|key| drop(vault.put([set(&format!("k{key}"), n)]).unwrap()));
        vault.stepper.engine.index.checkpoint();
        if n % 3 == 1 {
            vault.compact().unwrap();
        }
        vault.stepper.close();
        copies.push(rig.twin());
    }
    let kinds = [
        &["checkpoint"][..],
        &["index.seal"],
        &["checkpoint", "index.seal"],
        &["newest.pvhead"],
        &["manifest-1.pvlist"],
        &["manifest-1.pvlist", "manifest-2.pvlist"],
    ];
    for (older, names) in copies.iter().flat_map(|older| kinds.map(|names| (older, names))) {
        let mut mixed = rig.twin();
        mixed.machine.sled = older.machine.sled.copy();
        names
            .iter()
            .for_each(|name| mixed.disk().replace_file(name, older.disk().files().remove(*name)));
        let files = mixed.disk().files();
        match mixed.try_open() {
            Ok(vault) => {
                assert!((1..=6).all(|n| vault.get("k7", At::Version(n)) == Some(value(n))))
            }
            Err(error) => {
                assert!(
                    error.kind() == ErrorKind::Corrupt && names.contains(&"manifest-2.pvlist"),
                    "{error}"
                );
                assert!(mixed.disk().files() == files, "a refused open changed the files");
                assert_eq!(mixed.salvage().unwrap().1.versions, 6 * 8);
            }
        }
    }
}

#[test]
fn a_newer_format_is_refused_and_not_called_damage() {
    let specimen = Specimen::new(Stop::Closed, 0);
    for name in ["00000002.pvlog", "newest.pvhead", "manifest-1.pvlist", "00000001.pvpack"] {
        let rig = specimen.rig.twin();
        rig.edit(name, |bytes| {
            bytes[8] = 2;
            let checksum = crc32fast::hash(&bytes[..12]);
            bytes.splice(12.., checksum.to_le_bytes());
        });
        for error in [
            rig.verify_closed().err(),
            rig.salvage().err(),
            rig.try_open().and_then(|vault| vault.compact()).err(),
        ]
        .map(Option::unwrap)
        {
            assert!(
                error.kind() == ErrorKind::Incompatible && error.to_string().contains("format 2"),
                "{error}"
            );
        }
    }
}
