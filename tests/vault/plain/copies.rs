use playervault::admin;
use playervault::testing::ManualClock;
use tempfile::tempdir;

use super::{board, invites, number, rows};
use crate::support::*;

fn filled() -> Server {
    let server = Server::start();
    board(&server).set("ada", -1).done();
    invites(&server).set("ended", &1, MINUTE).done();
    server.vault.compact().done();
    board(&server).set("bob", 2).done();
    invites(&server).set("ada", &2, HOUR + MINUTE).done();
    server.clock.advance(MINUTE);
    server
}

fn assert_is_a_copy(copy: &Server, clock: &ManualClock) {
    board(copy).increment("ada", 4).done();
    assert_eq!(rows(&board(copy)), ["ada=3", "bob=2"]);
    clock.advance(HOUR - MILLISECOND);
    assert_eq!(["ended", "ada"].map(|key| number(&invites(copy), key)), [None, Some(2)]);
    clock.advance(MILLISECOND);
    assert_eq!(number(&invites(copy), "ada"), None);
}

#[apply(on_every_backend)]
fn a_backup_has_the_scores_and_each_value_s_end() {
    let (server, backup) = (filled(), tempdir().unwrap());
    assert!(server.vault.backup(&backup).done().is_sound());
    assert_is_a_copy(&Server::on(backup, &server.clock), &server.clock);
}

#[apply(on_every_backend)]
fn a_copy_has_the_scores_and_each_value_s_end() {
    let (server, to) = (filled(), Place::fresh());
    let clock = server.clock.clone();
    let from = server.stop();
    assert!(admin::copy(from.location(), to.location(), || ()).unwrap().is_sound());
    assert_is_a_copy(&Server::on(to, &clock), &clock);
}
