//! The primary is killed, and its synchronous standby promoted.

use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn sessions_go_on_and_nothing_acknowledged_is_lost() {
    let mut pair = Pair::start();
    let load = Load::start(&pair.url());
    load.await_rounds(15);

    let killed = Instant::now();
    pair.primary.kill();
    pair.promote();
    let outage = killed.elapsed();

    load.await_rounds(15);
    let pauses = load.pauses();
    println!("promoted {outage:.2?} after the kill; each player's saves paused for {pauses:.2?}");
    load.check();
}

// Under load, it is luck whether the kill comes at this moment.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_reached_the_standby_but_got_no_answer_is_applied_once() {
    let mut pair = Pair::start();
    let game = Game::open(&pair.url(), "game", patient());
    game.count().done();
    let receiver = pair.standby.sql("select pid from pg_stat_wal_receiver");
    let receiver = Pid::from_raw(receiver.parse().unwrap()).unwrap();

    // The commit waits in the frozen receiver's socket, and is read once the primary is dead.
    let count = game.gate.hold(|| game.count(), || kill_process(receiver, Signal::STOP).unwrap());
    pair.await_waiter("game");
    pair.primary.await_true("sent_lsn = pg_current_wal_flush_lsn() from pg_stat_replication");
    pair.primary.kill();
    kill_process(receiver, Signal::CONT).unwrap();
    wait_until("the standby has the commit", || pair.standby.visible_versions() == 2);
    pair.promote();

    assert_eq!(count.done(), Some(2));
    assert_eq!(game.shared.get(COUNTER).done(), Some(2));
    assert_eq!(pair.standby.visible_versions(), 2);
    game.assert_sound();
}
