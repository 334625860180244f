use std::time::Duration;

use playervault::Operation::{Get, List, Load, Lock, Receipt, Remove, Set, Trade, Update};
use playervault::{KeyQuery, Operation, Paging, RequestMetrics, Retry};

use super::outcomes;
use crate::support::*;

#[derive(Debug)]
struct OwnError;

impl From<Error> for OwnError {
    fn from(_: Error) -> Self {
        Self
    }
}

#[apply(on_every_backend)]
fn requests_are_counted_by_operation_and_outcome() {
    let server = Server::start();
    let (store, wins) = (&server.store, server.vault.ordered_store("Wins").unwrap());
    let before = server.vault.metrics();
    store.set("k", "four").done();
    store.get::<String>("k").done();
    let after = server.vault.metrics();
    assert_eq!(
        (after.commits - before.commits, after.bytes_written - before.bytes_written),
        (1, 5)
    );
    assert_eq!(after.bytes_read, 5);

    wins.set("k", 1).done();
    store.set("", &1).failure();
    store.get_version::<String>("k", 9).failure();
    store.increment("k", 1).failure();
    store.transform("k", |_| Err::<(), _>(OwnError)).failure();
    store.list_keys(KeyQuery::default(), Paging::default()).done();
    store.remove("k").done();
    let _lock = server.lock("k", no_wait());
    store.transform("k", |_| Ok::<_, OwnError>(())).failure();

    let metrics = server.vault.metrics();
    assert_eq!(outcomes(&metrics, Set), (2, vec![(ErrorKind::InvalidInput, 1)]));
    assert_eq!(outcomes(&metrics, Get), (1, vec![(ErrorKind::NotFound, 1)]));
    let failed = [ErrorKind::WrongType, ErrorKind::Rejected, ErrorKind::SessionLocked];
    assert_eq!(outcomes(&metrics, Update), (0, failed.map(|kind| (kind, 1)).into()));
    for operation in [List, Remove, Lock] {
        assert_eq!(outcomes(&metrics, operation), (1, vec![]), "{operation:?}");
    }
    assert_eq!(metrics.lock_conflicts, 1);
}

#[apply(on_every_backend)]
fn latency_takes_in_the_queue_and_the_retries() {
    let retry =
        Retry::default().with_attempts(2).with_first_delay(2 * SECOND).with_max_delay(2 * SECOND);
    let server = Server::with(settings().retry(retry));
    let fault = server.inject(Fault::fail_before(Requests::Writes).times(1));
    let sets = [1, 2].map(|value| server.store.set("k", &value));
    await_hits(&fault, 1);
    server.settle();
    assert_eq!(server.vault.metrics().queued, 2);
    server.pass(2 * SECOND);
    sets.into_iter().for_each(|set| _ = set.done());

    let metrics = server.vault.metrics();
    assert_eq!((metrics.retries, metrics.queued), (1, 0));
    let sets = metrics.requests.iter().find(|requests| requests.operation == Set).unwrap();
    let bucket = RequestMetrics::LATENCIES.binary_search(&(2500 * MILLISECOND)).unwrap();
    assert_eq!((sets.by_latency[bucket], sets.time), (2, 4 * SECOND));
}

#[apply(on_every_backend)]
fn a_change_ages_until_it_is_saved() {
    let server = Server::start();
    let (ada, bob) = (server.join(ADA), server.join(2));
    server.run(server.players.process_receipt(coin_pack("order"))).unwrap();
    server.players.trade([&ada, &bob], |[ada, _]| ada.set(COINS, 1)).unwrap().wait().unwrap();
    (0..8).for_each(|_| server.pass(SECOND));

    server.inject(Fault::fail_before(Requests::Writes).on_key(ADA_KEY));
    ada.set(COINS, 2).unwrap();
    (0..5).for_each(|_| server.pass(SECOND));
    let stuck = server.vault.metrics();
    assert_eq!((stuck.sessions, stuck.unsaved_sessions), (2, 1));
    assert!((5 * SECOND..=6 * SECOND).contains(&stuck.oldest_unsaved), "{stuck:?}");

    server.heal();
    server.run(ada.save()).unwrap();
    let saved = server.vault.metrics();
    assert_eq!((saved.unsaved_sessions, saved.oldest_unsaved), (0, Duration::ZERO));
    let succeeded = |metrics, operation| outcomes(metrics, operation).0;
    assert_eq!([Load, Receipt, Trade].map(|operation| succeeded(&saved, operation)), [2, 1, 1]);
    assert_eq!(succeeded(&saved, Operation::Save), succeeded(&stuck, Operation::Save) + 1);
}
