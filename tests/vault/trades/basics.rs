use playervault::{Cause, Players};

use super::{pay, saved, traders};
use crate::support::*;

#[apply(on_every_backend)]
fn both_sides_change_at_once_and_are_saved_in_one_commit() {
    let server = Server::start();
    let [ada, bob] = traders(&server);
    let (held, trade) = server.stall(|| pay(&server, &bob, &ada, 3).unwrap());
    assert_eq!([coins(&ada), coins(&bob)], [13, 7]);
    held.lift();
    trade.durable.done();
    assert_eq!(saved(&server), [13, 7]);

    let [first, second] = [ADA_KEY, "User_2"].map(|key| info(server.players.store(), key));
    assert_eq!((first.updated(), first.causes()), (second.updated(), Cause::Trade.into()));
    assert_eq!(first.linked().collect::<Vec<_>>(), [Some(("PlayerData", "global", "User_2"))]);
    ada.set(COINS, 14).unwrap();
    ada.leave().done();
    assert_eq!(saved(&server), [14, 7]);
}

#[apply(on_every_backend)]
fn an_error_or_a_panic_changes_no_side() {
    let server = Server::start();
    let [ada, bob] = traders(&server);
    server.events();
    assert_error(pay(&server, &ada, &bob, 11).unwrap_err(), ErrorKind::Rejected, "too poor");
    let panicked = server.players.trade([&ada, &bob], |[ada, _]| -> Result<(), Error> {
        ada.set(COINS, 0)?;
        panic!("a bug")
    });
    assert_eq!(panicked.unwrap_err().kind(), ErrorKind::Rejected);
    assert_eq!(([coins(&ada), coins(&bob)], server.events().len()), ([10, 10], 0));
}

#[apply(on_every_backend)]
fn only_different_live_sessions_of_one_vault_take_part() {
    let server = Server::start();
    let (errored, neighbour) = (server.join_errored(), server.neighbour());
    let [bob, gone, far] = [server.join(2), server.join(3), neighbour.join(4)];
    drop(gone.leave());
    for (other, kind) in [
        (&errored, ErrorKind::NotLoaded),
        (&gone, ErrorKind::Closed),
        (&bob, ErrorKind::InvalidInput),
        (&far, ErrorKind::InvalidInput),
    ] {
        assert_eq!(pay(&server, &bob, other, 0).unwrap_err().kind(), kind);
    }
}

#[apply(on_every_backend)]
fn a_chest_in_another_store_can_take_part() {
    let server = Server::start();
    let chests =
        Players::builder(&server.vault, "Chests").defaults(Save::default()).build().unwrap();
    let ([ada], chest) = (traders(&server), chests.join_key("spawn/1"));
    chest.loaded().done();
    pay(&server, &ada, &chest, 4).unwrap().durable.done();
    assert_eq!(chests.store().get::<Save>("spawn/1").done().unwrap().coins, 4);
    assert_eq!(info(chests.store(), "spawn/1").user_ids(), []);
}

#[test]
fn trades_in_opposite_orders_on_many_threads_keep_the_sum() {
    let server = Server::start();
    let sessions: [_; 3] = traders(&server);
    std::thread::scope(|scope| {
        for (from, to) in [(0, 1), (1, 0), (1, 2), (2, 0)] {
            let (server, from, to) = (&server, &sessions[from], &sessions[to]);
            scope.spawn(move || {
                for _ in 0..100 {
                    drop(from.save());
                    pay(server, from, to, 1).into_iter().for_each(|trade| trade.durable.done());
                }
            });
        }
    });
    server.shut_down();
    let neighbour = server.neighbour();
    assert_eq!(saved::<3>(&neighbour).iter().sum::<u64>(), 30);
    assert!(history(neighbour.players.store(), ADA_KEY).len() > 30);
}
