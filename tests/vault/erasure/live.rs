use std::thread;
use std::time::Duration;

use playervault::admin::{Footprint, StoreKind, Template};
use playervault::{Cause, EventKind, Gift};

use super::{assert_clean, erase, erasure};
use crate::support::*;

/// With the clock running, for holders that do not answer.
fn erase_in_time(server: &Server) -> Footprint {
    thread::scope(|scope| {
        let run = scope.spawn(|| erasure(server, ADA).run());
        server.run_until(|| run.is_finished().then_some(()));
        run.join().unwrap().unwrap()
    })
}

#[apply(on_every_backend)]
fn a_live_session_ends_on_any_server_even_if_it_has_never_saved() {
    let server = Server::start().playing(|rules| rules.handover_grace(Duration::ZERO));
    for operator in [&server.neighbour(), &server] {
        let (ada, bob) = (server.join(ADA), server.join(2));
        ada.set(COINS, 5).unwrap();
        assert_eq!(erase(operator, ADA).locked, 1);
        server.await_without_time(|| ada.set(COINS, 6).err());
        assert!(server.events().iter().any(|it| matches!(it, EventKind::ReleaseRequested { .. })));
        bob.leave().done();
        server.pass(MINUTE);
        assert_clean(&server, ADA);
    }
}

#[apply(on_every_backend)]
fn a_server_that_was_cut_off_cannot_save_the_player_afterwards() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    let (held, save) = server.stall(|| ada.save());
    erase_in_time(&server.neighbour());
    held.lift();
    assert_eq!(save.failure().kind(), ErrorKind::LockLost);
    server.pass(MINUTE);
    assert_clean(&server, ADA);
}

#[apply(on_every_backend)]
fn no_request_from_before_writes_the_data_back() {
    let server = Server::start();
    let wins = Template::key("Wins", "{UserId}").of_kind(StoreKind::Ordered);
    server.vault.add_template(wins).done();
    let (wins, unheard_of) =
        (server.vault.ordered_store("Wins").unwrap(), server.vault.store("New").unwrap());
    let held = server.inject(Fault::hold(Requests::Writes));
    let (set, other) = (unheard_of.set("User_1/Profile/Mage", &5), unheard_of.set("User_12", &5));
    let (score, gift) =
        (wins.set("1", 5), server.players.send_gift("late", Gift::to(ADA, "coins")));
    await_hits(&held, 4);

    erase(&server.neighbour(), ADA);
    held.lift();
    for refusal in [set.failure(), score.failure(), gift.failure()] {
        assert_error(refusal, ErrorKind::NotFound, "erasure");
    }
    other.done();
    assert_clean(&server, ADA);
    wins.set("1", 1).done();
}

#[apply(on_every_backend)]
fn a_partner_keeps_the_trade_but_not_the_name_and_plays_on() {
    let server = Server::start();
    let [ada, bob] = [ADA, 2].map(|id| server.join(id));
    let trade = server.players.trade([&ada, &bob], |[a, b]| a.set(COINS, 1).and(b.set(COINS, 2)));
    trade.unwrap().wait().unwrap();
    ada.leave().done();

    erase(&server, ADA);
    bob.set(COINS, 3).unwrap();
    bob.leave().done();
    let versions = history(server.players.store(), "User_2");
    let traded = versions.iter().find(|version| version.causes().contains(Cause::Trade)).unwrap();
    assert_eq!(Vec::from_iter(traded.linked()), [None]);
    assert_eq!(coins(&server.join(2)), 3);
    assert_clean(&server, ADA);
}

#[test]
fn a_letter_that_a_dead_server_never_read_leaves_the_files() {
    let server = Server::start();
    let (operator, ada) = (server.neighbour(), server.join(ADA));
    server.crash();
    assert_eq!(erase_in_time(&operator).locked, 1);
    drop((ada, server));
    let place = operator.stop();
    for entry in std::fs::read_dir(place.path()).unwrap() {
        let path = entry.unwrap().path();
        let bytes = std::fs::read(&path).unwrap_or_default();
        assert!(!bytes.windows(ADA_KEY.len()).any(|text| text == ADA_KEY.as_bytes()), "{path:?}");
    }
}
