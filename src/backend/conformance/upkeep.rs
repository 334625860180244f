use std::time::Duration;

use pollster::block_on;

use super::driver::{Driver, key, pin, set, set_policy, value, write};
use crate::backend::embedded::{Embedded, Settings};
use crate::backend::{Content, HistoryRange, IfMissing, Order, Scan, copy};
use crate::error::ErrorKind;
use crate::host::{Clock, Host, Time};
use crate::record::{At, LockChange, PinChange, Retention, VersionInfo};

const HOUR: Duration = Duration::from_secs(60 * 60);

pub(super) fn history(vault: &Driver, name: &str) -> Vec<VersionInfo> {
    let (times, order) = (HistoryRange::ALL_TIMES, Order::OldestFirst);
    let range = HistoryRange { times, order, after: None, limit: 1000 };
    block_on(vault.backend.history(&key(name), &range)).unwrap()
}

/// Writes 100 versions an hour apart, pins 20 and 21, and lets the others up to 49 expire.
fn with_expired_versions(vault: &Driver) -> Vec<Time> {
    let next = |n| {
        vault.clock.advance(HOUR);
        vault.commit([set("a", n)]).time
    };
    let times = (1..=100).map(next).collect();
    for change in [20, 21, 22].map(PinChange::Pin).into_iter().chain([PinChange::Unpin(22)]) {
        vault.commit([pin(key("a"), change)]);
    }
    vault.commit([set_policy(&Retention::everything().keep_for(50 * HOUR))]);
    block_on(vault.backend.compact()).unwrap();
    times
}

fn assert_expired_as_expected(vault: &Driver, times: &[Time]) {
    let listed: Vec<_> =
        history(vault, "a").iter().map(|info| (info.number, info.is_pinned)).collect();
    let expected = [(20, true), (21, true)].into_iter().chain((50..=100).map(|n| (n, false)));
    assert_eq!(listed, Vec::from_iter(expected));
    for (n, time) in (1..).zip(times) {
        let is_kept = listed.iter().any(|(number, _)| *number == n);
        let expected = if is_kept { Ok(Some(value(n))) } else { Err(ErrorKind::NotFound) };
        for at in [At::Version(n), At::Time(*time + HOUR / 2)] {
            assert_eq!(vault.try_get("a", at).map_err(|error| error.kind()), expected, "{at:?}");
        }
    }
    assert_eq!(vault.get("a", At::Time(times[0] - HOUR)), None);
}

pub(crate) fn a_pin_needs_its_version_and_changes_no_revision(vault: &Driver) {
    let revision = vault.commit([set("a", 1)]).revision;
    for missing in [pin(key("a"), PinChange::Pin(2)), pin(key("b"), PinChange::Unpin(1))] {
        assert_eq!(vault.try_commit([missing]).unwrap_err().kind(), ErrorKind::NotFound);
    }
    vault.commit([pin(key("a"), PinChange::Pin(1))]);
    let state = vault.state("a");
    assert_eq!((state.revision, state.latest.unwrap().info.is_pinned), (revision, true));
}

pub(crate) fn retention_spares_pins_and_says_what_has_expired(vault: &Driver) {
    let times = with_expired_versions(vault);
    assert_expired_as_expected(vault, &times);
    assert_eq!(vault.commit([set("a", 101)]).versions[..], [101]);
    assert_eq!(vault.get("a", At::Version(101)), Some(value(101)));
    let findings = block_on(vault.backend.verify()).unwrap();
    assert_eq!((findings.is_sound(), findings.keys, findings.versions), (true, 1, 54));
}

pub(crate) fn a_copy_answers_as_its_original_does(vault: &Driver) {
    let times = with_expired_versions(vault);
    vault.commit([set("b", 1)]);
    vault.commit([write("b", LockChange::Keep, Some(Content::Tombstone))]);
    let (folder, host) =
        (tempfile::tempdir().unwrap(), Host::new(Clock::Manual(vault.clock.clone())));
    let findings = copy(&*vault.backend, &folder.path().into(), &host, &|| ()).unwrap();
    assert_eq!((findings.keys, findings.versions), (2, 55));

    let opened = Embedded::open(folder.path(), IfMissing::Fail, Settings::default(), host).unwrap();
    let copied = Driver::new(std::sync::Arc::new(opened), vault.clock.clone());
    assert_expired_as_expected(&copied, &times);
    assert_eq!(history(&copied, "b"), history(vault, "b"));
    let all = Scan::of_prefix("", 9);
    let [stores, original] =
        [&copied, vault].map(|vault| block_on(vault.backend.scan_stores(&all)));
    assert_eq!(stores, original);
    let policy =
        block_on(copied.backend.read_entry(&Retention::address("Store"))).unwrap().unwrap();
    assert_eq!(
        Retention::decode(Some(&policy.value)),
        Ok(Retention::everything().keep_for(50 * HOUR))
    );
}
