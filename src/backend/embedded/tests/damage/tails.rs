//! Telling a torn write from damage.

use super::super::rig::Rig;
use crate::backend::conformance::driver::{set, value};
use crate::backend::embedded::Crash;
use crate::error::ErrorKind;
use crate::record::At;

const LOG: &str = "00000001.pvlog";

fn mark(rig: &Rig) -> usize {
    super::end_mark(&rig.disk().files()[LOG]).unwrap()
}

/// Returns where the last commit is.
fn two_commits(rig: &Rig) -> std::ops::Range<usize> {
    let vault = rig.open();
    vault.put([set("a", 1)]).unwrap();
    let start = mark(rig);
    vault.put([set("a", 2), set("b", 2)]).unwrap();
    start..mark(rig)
}

#[test]
fn a_torn_last_commit_is_dropped_whole_and_writing_goes_on() {
    let rig = Rig::new(1);
    let last = two_commits(&rig);
    // A checksum may end in zero bytes, so stay clear of the end.
    for (round, at) in (last.start..last.end - 4).step_by(13).enumerate() {
        let torn = rig.twin();
        torn.edit(LOG, |bytes| {
            bytes[last.end..].fill(0);
            match round % 2 {
                0 => bytes[at..].fill(0),
                _ => bytes[at] ^= 0x10,
            }
        });
        assert!(torn.verify_closed().unwrap().is_sound(), "byte {at}");
        let vault = torn.open();
        assert_eq!(
            [vault.get("a", At::Latest), vault.get("b", At::Latest)],
            [Some(value(1)), None],
            "byte {at}"
        );
        vault.put([set("a", 3)]).unwrap();
        assert_eq!(torn.restart(Crash::PowerCut).get("a", At::Version(2)), Some(value(3)));
    }
}

#[test]
fn the_end_of_a_closed_log_cannot_vanish_unnoticed_even_without_an_index() {
    let rig = Rig::new(1);
    let last = two_commits(&rig);
    rig.restart(Crash::Kill).stepper.close();
    rig.disk().replace_file("index.seal", None);
    for cuts in [true, false] {
        let damaged = rig.twin();
        damaged.edit(LOG, |bytes| {
            if cuts { bytes.truncate(last.start) } else { bytes[last.start..].fill(0) }
        });
        assert_eq!(damaged.try_open().err().unwrap().kind(), ErrorKind::Corrupt);
        assert!(damaged.verify_closed().unwrap().has_unknown_losses);
    }
}

#[test]
fn a_log_that_is_cut_anywhere_after_a_kill_is_not_taken_for_torn() {
    let rig = Rig::new(1);
    for len in 0..two_commits(&rig).end + 12 {
        let cut = rig.twin();
        cut.edit(LOG, |bytes| bytes.truncate(len));
        assert!(!cut.verify_closed().unwrap().is_sound(), "{len} bytes");
        assert_eq!(cut.try_open().err().unwrap().kind(), ErrorKind::Corrupt, "{len} bytes");
    }
}
