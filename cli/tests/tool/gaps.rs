//! Histories from which retention has taken versions.

use std::time::Duration;

use playervault::testing::{FaultyBackend, ManualClock};
use playervault::{Players, Time, Vault};
use serde_json::json;

use crate::sandbox::{Sandbox, column};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn open_in_2020(tool: &Sandbox) -> (Vault, ManualClock) {
    let clock = ManualClock::new();
    clock.jump_to(Time::from_unix_micros(1_577_836_800_000_000));
    let backend = FaultyBackend::with_clock(tool.path("saves"), &clock).unwrap();
    (Vault::builder().lease_expiry(1000 * DAY).open_on(&backend).unwrap(), clock)
}

/// Versions 1 to 4 are from January 1 to 4. Only 4 is left, and 2, which is pinned.
fn expired() -> Sandbox {
    let tool = Sandbox::new();
    let (vault, clock) = open_in_2020(&tool);
    let store = vault.store("P").unwrap();
    for value in 1..=4 {
        store.set("ada", &value).wait().unwrap();
        clock.advance(DAY);
    }
    store.pin("ada", 2).wait().unwrap();
    clock.advance(40 * DAY);
    assert!(vault.compact().wait().is_ok());
    tool
}

/// Versions 1 to 4 are autosaves, 10 seconds apart from 00:00:10 on. Only 1 and 4 are left.
fn thinned() -> Sandbox {
    let tool = Sandbox::new();
    let (vault, clock) = open_in_2020(&tool);
    let players = Players::builder(&vault, "P").defaults(json!({"coins": 0})).build().unwrap();
    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    for coins in 1..=4 {
        ada.set(playervault::Field::<u64>::new("coins"), coins).unwrap();
        clock.advance(Duration::from_secs(10));
        let saved = || players.store().info("User_1").wait().unwrap();
        let has_come = || saved().filter(|info| info.version() == coins);
        clock.advance_until(Duration::ZERO, has_come).unwrap();
    }
    ada.leave().wait().unwrap();
    clock.advance(DAY);
    assert!(vault.compact().wait().is_ok());
    tool
}

#[test]
fn an_expired_time_is_neither_an_older_version_nor_before_the_key() {
    let tool = expired();
    for command in ["get P ada --at", "diff P ada", "restore P ada --at"] {
        for day in [1, 3] {
            tool.fails(3, &format!("{command} 2020-01-0{day}T12:00:00Z"), "", "no longer kept");
        }
        tool.fails(3, &format!("{command} 2019-12-31"), "", "did not exist");
    }
    assert_eq!(tool.ok("get P ada --at 2020-01-02T12:00:00Z"), "2\n");
    assert_eq!(column(&tool.json("history P ada --limit 3"), "version"), json!([4, 2]));
}

#[test]
fn a_thinned_time_gives_the_version_before_and_says_so() {
    let tool = thinned();
    let printed = tool.run(0, "get P User_1 --path coins --at 2020-01-01T00:00:35Z", "");
    assert_eq!(printed.out, "1\n");
    assert!(printed.err.contains("Using version 1 of 2020-01-01T00:00:10"), "{}", printed.err);
    assert!(!tool.run(0, "get P User_1 --at 2020-01-02", "").err.contains("Using"));
    assert_eq!(tool.ok("diff P User_1 2020-01-01T00:00:35Z"), "~ coins: 1 -> 4\n");
}

#[test]
fn a_thinned_number_is_not_one_that_never_was() {
    let tool = thinned();
    for command in ["get P User_1 --version", "diff P User_1", "restore P User_1 --version"] {
        tool.fails(3, &format!("{command} 3"), "", "version 3 is no longer kept");
        tool.fails(3, &format!("{command} 9"), "", "there is no version 9");
    }
}

#[test]
fn the_printed_undo_works_across_a_gap_and_a_compaction() {
    for (tool, key) in [(expired(), "ada"), (thinned(), "User_1")] {
        let oldest = tool.json(&format!("history P {key}"))[1]["version"].clone();
        let before = tool.ok(&format!("get P {key}"));
        let restored = tool.run(0, &format!("restore P {key} --version {oldest}"), "");
        assert_ne!(tool.ok(&format!("get P {key}")), before);
        tool.ok("compact");
        tool.ok(restored.err.split_once("To undo: playervault").unwrap().1);
        assert_eq!(tool.ok(&format!("get P {key}")), before);
    }
}
