use playervault::EventKind;

use super::{pay, saved, traders};
use crate::support::*;

// Scenario 9.
#[apply(on_every_backend)]
fn a_crash_after_any_number_of_commits_keeps_the_sum() {
    let mut outcomes = std::collections::BTreeSet::new();
    for commits in 0..6 {
        let server = Server::start();
        let [ada, bob, cyd] = traders(&server);
        ada.push(ITEMS, "a".into()).unwrap();
        let (first, _saving) = server.stall(|| ada.save());
        server.inject(Fault::delay(Requests::Writes, std::time::Duration::ZERO).times(commits));
        server.inject(Fault::hold(Requests::Writes));
        // This save is queued before the trade, and takes its snapshot after it.
        ada.push(ITEMS, "b".into()).unwrap();
        drop(ada.save());
        drop((
            pay(&server, &ada, &bob, 3),
            bob.save(),
            pay(&server, &bob, &cyd, 12),
            ada.leave(),
            cyd.leave(),
        ));
        first.lift();
        server.settle();

        let stored = saved::<3>(&server.neighbour());
        assert_eq!(stored.iter().sum::<u64>(), 30, "after {commits} commits");
        outcomes.insert(stored);
    }
    assert_eq!(Vec::from_iter(outcomes), [[7, 1, 22], [7, 13, 10], [10, 10, 10]]);
}

#[apply(on_every_backend)]
fn a_save_that_was_queued_first_succeeds_only_once_the_trade_is_durable() {
    let server = Server::start();
    let [ada, bob] = traders(&server);
    ada.set(COINS, 11).unwrap();
    let (first, _saving) = server.stall(|| ada.save());
    ada.set(COINS, 12).unwrap();
    let mut second = ada.save();
    let trade = server.inject(Fault::hold(Requests::Writes).on_key("User_2"));
    drop(pay(&server, &ada, &bob, 2));
    first.lift();
    server.assert_waiting(&mut second);
    trade.lift();
    second.done();
    assert_eq!(saved(&server), [10, 12]);
}

#[apply(on_every_backend)]
fn a_trade_outlasts_failures_and_lost_replies() {
    let server = Server::start();
    let [ada, bob] = traders(&server);
    server.inject(Fault::fail_after(Requests::Writes).times(1));
    server.inject(Fault::fail_before(Requests::Writes).times(2 * ATTEMPTS));
    server.run(pay(&server, &ada, &bob, 3).unwrap().durable).unwrap();
    assert_eq!((saved(&server), info(server.players.store(), ADA_KEY).version()), ([7, 13], 2));
    assert!(ada.save_error().is_none() && bob.save_error().is_none());
}

#[apply(on_every_backend)]
fn a_lost_lock_ends_all_who_traded_since_and_offers_no_half_to_import() {
    let server = Server::start();
    let (neighbour, [ada, bob, cyd, dan]) = (server.neighbour(), traders(&server));
    let _thief = neighbour.seize_ada();
    let (held, first) = server.stall(|| pay(&server, &ada, &bob, 3).unwrap());
    let second = pay(&server, &bob, &cyd, 13).unwrap();
    held.lift();
    assert_error(first.durable.failure(), ErrorKind::LockLost, ADA_KEY);
    assert_eq!(second.durable.failure().kind(), ErrorKind::LockLost);

    assert_eq!(
        [&ada, &bob, &cyd, &dan].map(|session| session.has_ended()),
        [true, true, true, false]
    );
    let is_clean_end =
        |event: &&EventKind| matches!(event, EventKind::Ended { error: Some(_), unsaved: None });
    assert_eq!(server.events().iter().filter(is_clean_end).count(), 3);
    assert_eq!([coins(&server.join(2)), coins(&server.join(3))], [10, 10]);
}

#[apply(on_every_backend)]
fn trades_that_wait_for_storage_are_bounded_and_shutdown_names_them() {
    let server = Server::start();
    let [ada, bob] = traders(&server);
    server.inject(Fault::hold(Requests::Writes));
    (0..64).for_each(|_| drop(pay(&server, &ada, &bob, 0).unwrap()));
    assert_eq!(pay(&server, &ada, &bob, 0).unwrap_err().kind(), ErrorKind::Busy);
    let failure = server.vault.shutdown(std::time::Duration::ZERO).failure();
    assert!(
        failure.unsaved().is_empty() && failure.to_string().contains("a trade was not saved"),
        "{failure}"
    );
}

#[apply(on_every_backend)]
fn shutdown_tells_of_a_trade_that_failed_during_it() {
    let server = Server::start();
    let (neighbour, [ada, bob]) = (server.neighbour(), traders(&server));
    let _thief = neighbour.seize_ada();
    let (held, _trade) = server.stall(|| pay(&server, &ada, &bob, 3).unwrap());
    let shutdown = server.vault.shutdown(PATIENCE);
    held.lift();
    assert!(shutdown.failure().to_string().contains("left 2 players unsaved"));
}
