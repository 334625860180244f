use playervault::{AdminNote, Draft, Paging};

use super::{assert_clean, erase, erasure};
use crate::support::*;

#[apply(on_every_backend)]
fn a_games_step_reads_the_users_data_and_mends_shared_records() {
    let server = Server::start();
    server.store.set(ADA_KEY, "wolves").done();
    server.store.write("wolves", Draft::new(document(json!([1, 2]))).user_ids([1, 2])).done();
    let mut run = erasure(&server, ADA).with_step(|user| {
        let own = format!("User_{user}");
        assert_eq!(server.store.set(&own, "bears").failure().kind(), ErrorKind::Barred);
        let guild: String = server.store.get(&own).wait()?.unwrap();
        server.store.write(&guild, Draft::new(document(json!([2]))).user_ids([2])).wait().map(drop)
    });
    assert_eq!(run.preview().unwrap().shared.len(), 1);
    assert_eq!(run.run().unwrap().shared, []);
    assert_eq!(server.store.get("wolves").done(), Some([2]));
    assert_clean(&server, ADA);
}

#[apply(on_every_backend)]
fn a_step_that_fails_leaves_the_data_barred_until_a_run_succeeds() {
    let server = Server::start();
    server.store_coins(5);
    let refuses = erasure(&server, ADA).with_step(|_| Err(Error::rejected("the forum is down")));
    let panics = erasure(&server, ADA).with_step(|_| panic!("the forum has a bug"));
    for mut run in [refuses, panics] {
        assert_error(run.run().unwrap_err(), ErrorKind::Rejected, "the forum");
    }

    let server = server.restart().playing(|rules| rules.lock_wait(std::time::Duration::ZERO));
    assert_eq!(server.saved_coins(), Some(5));
    assert!(erasure(&server, ADA).check().unwrap().unfinished);
    assert!(erasure(&server, 12).check().unwrap().is_clean());
    assert_error(server.players.join(ADA).loaded().failure(), ErrorKind::Barred, "run it again");
    assert_eq!(server.vault.erasures(Paging::default()).done().items, []);
    erase(&server, ADA);
    assert_eq!(coins(&server.join(ADA)), 0);
}

#[apply(on_every_backend)]
fn the_vault_remembers_who_erased_and_why() {
    let server = Server::start();
    let note = AdminNote { actor: "kim".into(), reason: Some("ticket 7".into()) };
    let time = server.vault.now();
    erasure(&server, ADA).as_admin(note.clone()).unwrap().run().unwrap();
    server.pass(SECOND);
    erase(&server, 2);
    let past = all_pages(1, |paging| server.vault.erasures(paging));
    assert_eq!(past[0].time, time);
    assert_eq!(
        Vec::from_iter(past.into_iter().map(|it| (it.users, it.admin))),
        [(1, Some(note)), (1, None)]
    );
}
