use std::fs;

use super::{CRAMPED, Settings, Site, edit};
use crate::backend::conformance::driver::{set, value};
use crate::error::ErrorKind;
use crate::record::At;

const LOG: &str = "00000001.pvlog";

fn log_end(site: &Site) -> usize {
    fs::read(site.file(LOG)).unwrap().iter().rposition(|byte| *byte != 0).unwrap() + 1
}

#[test]
fn a_torn_last_commit_is_dropped_whole_and_writing_goes_on() {
    let (site, vault) = Site::new(Settings::default()).opened();
    vault.commit([set("a", 1)]);
    // A checksum may end in zero bytes, so stay clear of both ends.
    let start = log_end(&site) + 4;
    vault.commit([set("a", 2), set("b", 2)]);
    let end = log_end(&site) - 16;

    for (round, at) in (start..end).step_by(41).enumerate() {
        let torn = site.as_if_killed();
        edit(&torn.file(LOG), |bytes| match round % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at..].fill(0),
            _ => {
                bytes[at] ^= 0x10;
                bytes.truncate(end + 4);
            }
        });
        let vault = torn.open();
        assert_eq!(
            (vault.get("a", At::Latest), vault.get("b", At::Latest)),
            (Some(value(1)), None),
            "byte {at}"
        );
        assert_eq!(vault.commit([set("a", 3)]).versions[..], [2]);
        assert_eq!(torn.as_if_killed().open().get("a", At::Latest), Some(value(3)));
    }
}

#[test]
fn a_flipped_byte_gives_the_right_answer_or_a_corruption_error() {
    let (site, vault) = Site::new(Settings::default()).opened();
    let history = [("a", 1), ("b", 1), ("a", 2)];
    for (name, n) in history {
        vault.commit([set(name, n)]);
    }
    drop(vault);

    let (mut refused, mut confined) = (0, 0);
    for at in (0..fs::metadata(site.file(LOG)).unwrap().len() as usize).step_by(7) {
        let damaged = site.as_if_killed();
        edit(&damaged.file(LOG), |bytes| bytes[at] ^= 0x04);
        let reads = match damaged.try_open() {
            Ok(vault) => history
                .map(|(name, n)| {
                    vault.try_get(name, At::Version(n)).map(|found| found == Some(value(n)))
                })
                .to_vec(),
            Err(error) => vec![Err(error)],
        };
        assert!(
            reads.iter().all(|read| read
                .as_ref()
                .map_or_else(|error| error.kind() == ErrorKind::Corrupt, |right| *right)),
            "byte {at}: {reads:?}"
        );
        refused += usize::from(reads.len() == 1);
        confined += usize::from(reads.contains(&Ok(true)) && reads.iter().any(Result::is_err));
    }
    assert!(refused > 0 && confined > refused, "{refused} refused, {confined} confined");
}

#[test]
fn a_full_write_heals_a_damaged_key() {
    let (site, vault) = Site::new(Settings::default()).opened();
    vault.commit([set("a", 1)]);
    drop(vault);
    edit(&site.file(LOG), |bytes| bytes[300] ^= 1);
    let vault = site.open();
    assert_eq!(vault.try_get("a", At::Latest).unwrap_err().kind(), ErrorKind::Corrupt);
    vault.commit([set("a", 2)]);
    assert_eq!(site.as_if_killed().open().get("a", At::Latest), Some(value(2)));
}

#[test]
fn once_damage_is_seen_no_delta_is_built_on_it() {
    let (site, vault) = Site::new(Settings::default()).opened();
    vault.commit([set("a", 1)]);
    vault.commit([set("a", 2)]);
    edit(&site.file(LOG), |bytes| bytes[300] ^= 1);
    assert_eq!(vault.try_get("a", At::Version(1)).unwrap_err().kind(), ErrorKind::Corrupt);
    vault.commit([set("a", 3)]);
    assert_eq!(site.as_if_killed().open().get("a", At::Latest), Some(value(3)));
}

#[test]
fn a_missing_segment_is_named() {
    let (site, vault) = Site::new(CRAMPED).opened();
    for n in 0.. {
        vault.commit([set("a", n)]);
        if site.file("00000003.pvlog").exists() {
            break;
        }
    }
    drop(vault);
    for name in [LOG, "00000002.pvlog", "00000003.pvlog"] {
        let damaged = site.as_if_killed();
        fs::remove_file(damaged.file(name)).unwrap();
        let error = damaged.try_open().err().unwrap();
        assert!(error.kind() == ErrorKind::Corrupt && error.to_string().contains(name), "{error}");
    }
}

#[test]
fn losing_the_whole_log_does_not_start_an_empty_vault() {
    let (site, vault) = Site::new(Settings::default()).opened();
    vault.commit([set("a", 1)]);
    drop(vault);
    for name in [LOG, "newest.pvhead"] {
        fs::remove_file(site.file(name)).unwrap();
    }
    assert_eq!(site.try_open().err().unwrap().kind(), ErrorKind::Corrupt);
}

#[test]
fn a_newer_format_is_refused() {
    let (site, vault) = Site::new(Settings::default()).opened();
    drop(vault);
    edit(&site.file(LOG), |bytes| {
        bytes[8] = 2;
        let checksum = crc32fast::hash(&bytes[..12]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    });
    let error = site.try_open().err().unwrap();
    assert!(
        error.kind() == ErrorKind::Incompatible && error.to_string().contains("format 2"),
        "{error}"
    );
}
