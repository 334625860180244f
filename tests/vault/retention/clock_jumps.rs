use crate::support::*;

fn with_two_versions() -> Server {
    let server = Server::start();
    server.store.set("k", &1).done();
    server.store.set("k", &2).done();
    server
}

#[track_caller]
fn assert_history_lasts_a_week(mut server: Server) {
    for _ in 0..3 {
        assert_eq!(server.kept(&server.store, "k"), [1, 2]);
        server = server.restart();
        server.pass(2 * DAY);
    }
    assert_eq!(server.kept(&server.store, "k"), [1, 2]);
    server.pass(2 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [2]);
}

#[apply(on_every_backend)]
fn a_jump_while_the_server_runs_expires_nothing_at_once() {
    let server = with_two_versions();
    server.clock.jump_to(server.clock.now() + 400 * DAY);
    assert_history_lasts_a_week(server);
}

#[apply(on_every_backend)]
fn a_jump_while_the_server_is_down_expires_nothing_at_once() {
    let server = with_two_versions();
    let (clock, files) = (server.clock.clone(), server.stop());
    clock.jump_to(clock.now() + 400 * DAY);
    assert_history_lasts_a_week(Server::on(files, &clock));
}

#[apply(on_every_backend)]
fn an_old_backup_keeps_its_history_when_it_is_first_opened() {
    let (server, copy) = (with_two_versions(), tempfile::tempdir().unwrap());
    assert!(server.vault.backup(&copy).done().is_sound());
    server.pass(400 * DAY);
    assert_history_lasts_a_week(Server::on(copy, &server.clock));
}

#[apply(on_every_backend)]
fn a_jump_that_is_corrected_costs_no_history() {
    let server = with_two_versions();
    let right = server.clock.now();
    server.clock.jump_to(right + 400 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [1, 2]);
    server.clock.jump_to(right);
    server.pass(29 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [1, 2]);
    server.pass(2 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [2]);
}
