use clap::Parser;

use super::*;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    thresholds: Thresholds,
}

/// Looks once a second, at one server, and tells when what changed.
fn watch(options: &[&str], seconds: u64, mut at: impl FnMut(u64, &mut Vitals)) -> Vec<String> {
    let mut alerts = Alerts::new(Options::parse_from([&["serve"], options].concat()).thresholds);
    let mut vitals = Vitals { servers: vec![Pulse::default()], ..Vitals::default() };
    let look = |second| {
        at(second, &mut vitals);
        let changes = alerts.look(Duration::from_secs(second), &vitals).into_iter();
        changes.map(move |change| match change {
            Change::Fired(kind, _) => format!("{second} {}", kind.name()),
            Change::Resolved(kind) => format!("{second} {} over", kind.name()),
        })
    };
    (0..seconds).flat_map(look).collect()
}

#[test]
fn failures_must_be_many_and_go_on() {
    let failing = |percent, during: std::ops::Range<u64>| {
        watch(&[], 400, |second, vitals| {
            vitals.servers[0].requests += 100;
            vitals.servers[0].failures += if during.contains(&second) { percent } else { 0 };
        })
    };
    assert_eq!(failing(4, 0..400), [""; 0]);
    assert_eq!(failing(100, 100..120), [""; 0]);
    assert_eq!(failing(100, 100..200), ["161 failures", "257 failures over"]);
}

#[test]
fn a_vault_that_fails_counts_though_no_server_can_say_so() {
    let changes = watch(&["--alert-failures-for", "10s"], 100, |second, vitals| {
        vitals.trouble = (20..40).contains(&second).then(|| "the disk is full".into());
    });
    assert_eq!(changes, ["30 failures", "69 failures over"]);
}

#[test]
fn saves_are_stale_if_a_server_says_so_or_falls_silent_with_players() {
    let unsaved = watch(&[], 200, |second, vitals| {
        vitals.servers[0].oldest_unsaved =
            Duration::from_secs(if second < 90 { second } else { 0 });
    });
    assert_eq!(unsaved, ["60 stale_saves", "119 stale_saves over"]);

    let silent_with = |sessions| {
        watch(&[], 100, |second, vitals| {
            vitals.servers[0].sessions = sessions;
            vitals.servers[0].report_age = Duration::from_secs(200 + second);
        })
    };
    assert_eq!(silent_with(0), [""; 0]);
    assert_eq!(silent_with(1), ["60 stale_saves"]);
}

/// The reports at `second` of a server with a player, which dies at `death`.
fn dying(name: &str, run: u128, death: u64, second: u64) -> Option<Pulse> {
    let report_age = Duration::from_secs(second.saturating_sub(death));
    let (name, run) = (name.into(), Uuid::from_u128(run));
    (second < death + 300).then(|| Pulse { name, run, sessions: 1, report_age, ..Pulse::default() })
}

#[test]
fn a_dead_server_counts_after_its_report_has_expired_until_it_is_replaced() {
    let replaced_at_1000 = |unsaved| {
        watch(&["--alert-unsaved", unsaved], 2000, |second, vitals| {
            let successor = dying("eu", 2, 9999, second).filter(|_| second >= 1000);
            let all = [dying("eu", 1, 10, second), dying("eu", 3, 9999, second), successor];
            vitals.servers = all.into_iter().flatten().collect();
        })
    };
    assert_eq!(replaced_at_1000("1m"), ["70 stale_saves", "1029 stale_saves over"]);
    assert_eq!(replaced_at_1000("10m"), ["610 stale_saves", "1029 stale_saves over"]);
}

#[test]
fn a_shutdown_is_no_death_and_one_death_does_not_hide_the_next() {
    let changes = watch(&[], 2000, |second, vitals| {
        let shut_down = dying("asia", 3, 9999, second).filter(|_| second < 10);
        let all = [dying("eu", 1, 500, second), dying("us", 2, 1000, second), shut_down];
        vitals.servers = all.into_iter().flatten().collect();
    });
    assert_eq!(changes, ["560 stale_saves", "1060 stale_saves"]);
}

#[test]
fn growth_counts_within_an_hour() {
    let growing = |per_second: u64| {
        watch(&["--alert-growth", "7200B"], 8000, |second, vitals| {
            vitals.value_bytes = Some((1 << 40) + second * per_second);
        })
    };
    assert_eq!(growing(1), [""; 0]);
    assert_eq!(growing(4), ["1800 storage_growth"]);
}

#[test]
fn the_quota_warns_twice_and_does_not_flap() {
    let changes = watch(&["--alert-quota", "100B"], 200, |second, vitals| {
        vitals.disk_bytes = Some(if second < 100 { second } else { 99 + second % 2 });
    });
    assert_eq!(changes, ["80 near_quota", "101 over_quota"]);
}
