//! No error, printed form or log has the password.

use std::sync::Arc;
use std::time::Duration;

use playervault::{ErrorKind, Location};
use tracing_subscriber::filter::LevelFilter;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn failures_are_reported_without_the_password() {
    // For the whole process, as a vault logs from threads of its own.
    let log = tempfile::NamedTempFile::new().unwrap();
    let writer = Arc::new(log.reopen().unwrap());
    tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).with_writer(writer).init();

    let mut cluster = Cluster::start_with("");
    let (password, dead) = (cluster.password.clone(), Port::reserve());
    let mut shown = Vec::new();
    for (port, suffix, kind, words) in [
        (&cluster.port, "wrong", ErrorKind::InvalidInput, "password authentication failed"),
        (&dead, "", ErrorKind::Unavailable, "refused"),
    ] {
        for url in [
            format!("postgres://game:{password}{suffix}@{port}/postgres"),
            format!("postgres://game@{port}/postgres?password={password}{suffix}"),
        ] {
            let (error, location) = (assert_refused(&url, kind, words), Location::from(&url));
            assert!(error.to_string().contains(&port.to_string()), "{error:?}");
            shown.push(format!("{error} {error:?} {location} {location:?}"));
        }
    }

    let game = Game::open(&cluster.url(), "game", hasty());
    let ada = game.join(ADA);
    ada.push(STEPS, 1).unwrap();
    cluster.kill();
    shown.push(format!("{:?}", ada.save().outcome().unwrap_err()));
    shown.push(format!("{:?}", game.count().outcome().unwrap_err()));

    // The same, when the password has been changed meanwhile.
    cluster.start();
    cluster.sql("alter role game password 'changed'");
    let error = ada.save().outcome().unwrap_err();
    assert!(error.to_string().contains("password authentication failed"), "{error:?}");
    let unsaved = game.vault.shutdown(Duration::from_millis(200)).outcome().unwrap_err();
    let Game { vault, players, shared, .. } = &game;
    let events: Vec<_> = players.events().collect();
    shown.push(format!("{error:?} {unsaved} {unsaved:?} {events:?}"));
    shown.push(format!("{vault:?} {players:?} {shared:?} {ada:?}"));

    let logged = std::fs::read_to_string(&log).unwrap();
    assert!(logged.contains(&cluster.port.to_string()), "nothing was logged of this cluster");
    for text in shown.iter().map(String::as_str).chain(logged.lines()) {
        assert!(!text.contains(&password), "{text}");
    }
}
