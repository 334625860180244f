//! A lone server whose settings would lose commits.

use playervault::ErrorKind;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_kill_loses_nothing_acknowledged_though_commits_are_asynchronous_by_default() {
    // A commit that does not wait then stays in the server's memory until its page is full.
    let mut cluster = Cluster::start_with("synchronous_commit = off\nwal_writer_delay = 10s");
    let load = Load::start(&cluster.url());
    for _ in 0..3 {
        load.await_rounds(5);
        cluster.kill();
        cluster.start();
    }
    load.await_rounds(5);
    load.check();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_without_fsync_is_refused() {
    let cluster = Cluster::start_with("fsync = off");
    assert_refused(&cluster.url(), ErrorKind::Incompatible, "fsync is off");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn saves_fail_for_as_long_as_fsync_is_turned_off() {
    let cluster = Cluster::start_with("");
    let game = Game::open(&cluster.url(), "game", hasty());
    let ada = game.join(ADA);
    ada.push(STEPS, 1).unwrap();

    cluster.set("fsync", "off");
    let error = ada.save().outcome().unwrap_err();
    assert!(error.to_string().contains("fsync is off"), "{error:?}");

    cluster.set("fsync", "on");
    ada.save().done();
    assert_eq!(game.history(ADA), [Save::with(&[1], &[])]);
}
