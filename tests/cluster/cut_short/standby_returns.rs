//! The standby comes back, and the commit is then acknowledged and applied once.

use playervault::{ErrorKind, Granted};

use super::scene::{Cut, DOUBTFUL, Scene};
use crate::support::*;

fn a_purchase_waits_for_the_standby(cut: Cut) {
    let mut scene = Scene::new(cut, patient());
    let mut purchase = scene.buy_in_doubt();
    // The resend finds that it has been applied, and must not say so.
    scene.cut_a_wait_of(&mut purchase);
    let mut resent = scene.home.players.process_receipt(gem(DOUBTFUL, ADA));
    scene.assert_untold(&scene.other, "other");
    scene.await_wait_of(&mut purchase);
    scene.await_wait_of(&mut resent);

    scene.pair.bring_standby_back();
    assert_eq!((purchase.done(), resent.done()), (Granted, Granted));
    scene.other.players.process_receipt(gem(DOUBTFUL, ADA)).done();
    let expected = [Save::with(&[1], &["safe"]), Save::with(&[1], &["safe", DOUBTFUL])];
    assert_eq!(scene.other.history(ADA), expected);
    scene.other.assert_sound();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_purchase_whose_wait_is_cancelled() {
    a_purchase_waits_for_the_standby(Cut::Cancel);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_purchase_whose_connection_is_terminated() {
    a_purchase_waits_for_the_standby(Cut::Terminate);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_purchase_whose_primary_restarts() {
    a_purchase_waits_for_the_standby(Cut::Restart);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_purchase_whose_primary_crashes() {
    a_purchase_waits_for_the_standby(Cut::Crash);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_increment_is_applied_once_however_often_it_is_cut_short() {
    let mut scene = Scene::new(Cut::Cancel, patient());
    let mut count = scene.put_in_doubt(Game::count);
    scene.cut_a_wait_of(&mut count);
    scene.cut_a_wait_of(&mut count);
    scene.assert_fails("other", scene.other.shared.get::<i64>(COUNTER));
    scene.await_wait_of(&mut count);

    scene.pair.bring_standby_back();
    assert_eq!(count.done(), Some(1));
    assert_eq!(scene.other.shared.get(COUNTER).done(), Some(1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_vault_that_tires_of_waiting_cancels_its_wait_and_sends_again() {
    let mut scene = Scene::new(Cut::Timeout, patient());
    let mut count = scene.put_in_doubt(Game::count);
    scene.await_wait_of(&mut count);

    scene.pair.bring_standby_back();
    assert_eq!(count.done(), Some(1));
    assert_eq!(scene.other.shared.get(COUNTER).done(), Some(1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_gave_up_does_not_believe_its_own_commit() {
    let mut scene = Scene::new(Cut::Cancel, hasty());
    let purchase = scene.buy_in_doubt();
    let not_yet = scene.assert_fails("home", purchase);
    assert_eq!((not_yet.reason.kind(), not_yet.recorded), (ErrorKind::OutcomeUnknown, true));
    scene.assert_fails("home", scene.ada.save());
    scene.assert_untold(&scene.home, "home");

    scene.pair.bring_standby_back();
    scene.home.players.process_receipt(gem(DOUBTFUL, ADA)).done();
    assert_eq!(scene.other.saved(ADA), Save::with(&[1], &["safe", DOUBTFUL]));
    scene.other.assert_sound();
}
