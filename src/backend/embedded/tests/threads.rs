//! The real threads against each other, which a simulation cannot show.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pollster::block_on;

use super::workload::{pin, set_policy};
use super::{Settings, Site};
use crate::backend::conformance::driver::{Driver, key, set, value};
use crate::error::ErrorKind;
use crate::record::{At, PinChange, Retention};

#[test]
fn writes_pins_and_reads_go_on_beside_compaction_verifying_and_backups() {
    let (site, vault) = Site::new(Settings::CRAMPED).opened();
    vault.commit([set_policy(&Retention::default().keep_for(Duration::ZERO))]);
    let (backend, is_over) = (&vault.backend, AtomicBool::new(false));
    let play = |name: &str| {
        let (vault, mut pinned) = (Driver::new(backend.clone(), site.clock.clone()), Vec::new());
        for n in (1..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            vault.commit([set(name, n)]);
            if n % 16 == 0 && pinned.len() < 100 {
                match vault.try_commit([pin(key(name), PinChange::Pin(n - 2))]) {
                    Ok(_) => pinned.push(n - 2),
                    Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound),
                }
            }
            for number in pinned.iter().rev().take(3).chain([&n]) {
                assert_eq!(vault.get(name, At::Version(*number)), Some(value(*number)));
            }
        }
    };
    let tend = || {
        for _ in 0..8 {
            // Pins of versions that are just being dropped may keep it from finishing.
            let failure = block_on(backend.compact()).err();
            assert!(
                failure.as_ref().is_none_or(|error| error.kind() == ErrorKind::Busy),
                "{failure:?}"
            );
            assert!(block_on(backend.verify()).unwrap().is_sound());
            assert!(
                block_on(backend.backup(tempfile::tempdir().unwrap().path())).unwrap().is_sound()
            );
        }
    };
    std::thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            scope.spawn(move || play(name));
        }
        let tended = scope.spawn(tend).join();
        is_over.store(true, Ordering::Relaxed);
        tended.unwrap();
    });
}
