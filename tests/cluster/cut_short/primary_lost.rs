//! The standby is promoted without the commit, which both servers have seen on the old primary.

use super::scene::{Cut, DOUBTFUL, Scene};
use crate::support::*;

fn fail_over(scene: &mut Scene) {
    scene.assert_untold(&scene.other, "other");
    scene.pair.primary.kill();
    scene.pair.standby.start();
    assert_eq!(scene.pair.standby.visible_versions(), 1, "the standby should lag");
    scene.pair.promote();
}

/// Checks Ada's history on both servers, and on one that has nothing cached.
fn assert_history(scene: &Scene, expected: &[Save]) {
    let fresh = Game::open(&scene.pair.url(), "fresh", patient());
    for game in [&scene.home, &scene.other, &fresh] {
        assert_eq!(Some(&game.saved(ADA)), expected.last());
        game.players.process_receipt(gem("safe", ADA)).done();
        game.players.process_receipt(gem(DOUBTFUL, ADA)).done();
        assert_eq!(game.history(ADA), expected);
    }
    fresh.assert_sound();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_is_still_being_resent_is_applied_on_the_new_primary() {
    let mut scene = Scene::new(Cut::Cancel, patient());
    let mut purchase = scene.buy_in_doubt();
    scene.await_wait_of(&mut purchase);
    scene.ada.push(STEPS, 2).unwrap();
    fail_over(&mut scene);

    purchase.done();
    scene.ada.save().done();
    let both = ["safe", DOUBTFUL];
    let expected =
        [Save::with(&[1], &["safe"]), Save::with(&[1], &both), Save::with(&[1, 2], &both)];
    assert_history(&scene, &expected);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_save_after_one_that_was_given_up_and_lost_is_whole() {
    let mut scene = Scene::new(Cut::Terminate, hasty());
    scene.ada.push(STEPS, 2).unwrap();
    let purchase = scene.buy_in_doubt();
    scene.assert_fails("home", purchase);
    scene.ada.push(STEPS, 3).unwrap();
    scene.assert_fails("home", scene.ada.save());
    fail_over(&mut scene);

    assert!(!scene.home.players.purchase(DOUBTFUL).done().unwrap().granted);
    scene.ada.push(STEPS, 4).unwrap();
    scene.ada.save().done();
    let expected = [Save::with(&[1], &["safe"]), Save::with(&[1, 2, 3, 4], &["safe", DOUBTFUL])];
    assert_history(&scene, &expected);
}
