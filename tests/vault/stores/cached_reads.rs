//! A directory answers a read of a value in its cache at once. That must never be an older value.

use playervault::{Store, Vault};
use tempfile::tempdir;

use crate::support::*;

fn at_once(store: &Store, key: &str) -> Option<Option<u64>> {
    store.get(key).try_take().map(Result::unwrap)
}

#[test]
fn a_read_shows_every_write_that_was_queued_before_it() {
    let directory = tempdir().unwrap();
    let store = Vault::open(&directory).unwrap().store("S").unwrap();
    for number in 0..200 {
        let written = store.set("k", &number);
        assert_eq!(store.get("k").done(), Some(number));
        written.done();
        assert_eq!(at_once(&store, "k"), Some(Some(number)));
    }
    drop(store.remove("k"));
    assert_eq!(store.get::<u64>("k").done(), None);
}

#[test]
fn a_key_that_is_only_read_is_at_hand_after_a_restart_and_can_still_change() {
    let directory = tempdir().unwrap();
    for number in 1..=3 {
        let vault = Vault::open(&directory).unwrap();
        let store = vault.store("S").unwrap();
        if number > 1 {
            (0..2).for_each(|_| assert_eq!(store.get("k").done(), Some(number - 1)));
            assert_eq!(at_once(&store, "k"), Some(Some(number - 1)));
        }
        store.set("k", &number).done();
        assert_eq!(store.get("k").done(), Some(number));
        vault.shutdown(std::time::Duration::from_secs(10)).wait().unwrap();
        assert_error(store.get::<u64>("k").wait().unwrap_err(), ErrorKind::Closed, "shut down");
    }
}
