//! Beside rollbacks and deleted stores.

use playervault::Gift;
use playervault::admin::{self, Records, Rewind, Stage, Template};

use super::{assert_clean, erase, erasure};
use crate::support::*;

#[apply(on_every_backend)]
fn a_rollback_holds_an_erasure_up_and_cannot_undo_one() {
    let server = Server::start();
    let store = &server.store;
    let set_both = |n: i64| {
        let both = [(store, ADA_KEY), (store, "User_2")];
        server
            .vault
            .transform::<_, Error>(both, move |all| all.iter_mut().try_for_each(|it| it.set(&n)))
            .done();
        server.pass(SECOND);
    };
    set_both(1);
    let rollback = Rewind::rollback(Records::of_store(store), server.vault.now());
    server.pass(SECOND);
    set_both(2);
    let mut refusals = Vec::new();
    let meanwhile = |_: Stage| refusals.push(erasure(&server, ADA).run().unwrap_err().kind());
    let _ = rollback.run(meanwhile).unwrap();
    assert_eq!(refusals.first(), Some(&ErrorKind::Barred));

    set_both(3);
    erase(&server, ADA);
    assert_eq!(rollback.run(|_| ()).unwrap().effects.traded_with_erased, 1);
    assert_eq!([ADA_KEY, "User_2"].map(|key| server.number(key)), [None, Some(1)]);
    assert_clean(&server, ADA);
}

#[apply(on_every_backend)]
fn undeleting_a_store_does_not_bring_the_user_back() {
    let server = Server::start();
    server.vault.add_template(Template::store("Plot_{UserId}")).done();
    let plot = server.vault.store("Plot_1").unwrap();
    for store in [&plot, &server.store] {
        [ADA_KEY, "User_2"].into_iter().for_each(|key| _ = store.set(key, &1).done());
        let _ = admin::delete_store(store, || ()).unwrap();
    }
    assert_eq!(erase(&server, ADA).keys.len(), 3);
    assert_eq!(admin::undelete_store(&plot, || ()).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(admin::undelete_store(&server.store, || ()).unwrap().keys, 1);
    assert_clean(&server, ADA);
}

#[apply(on_every_backend)]
fn during_an_erasure_no_rollback_starts_and_a_sender_of_a_gift_plays_on() {
    let server = Server::start();
    let bob = server.join(2);
    let meanwhile = |_: &_| {
        let rollback = Rewind::rollback(Records::of_store(&server.store), server.vault.now());
        assert_eq!(rollback.run(|_| ()).unwrap_err().kind(), ErrorKind::Barred);
        bob.transact(|tx| {
            tx.set(COINS, 5)?;
            [ADA, 3].into_iter().try_for_each(|to| tx.send_gift(Gift::to(to, "coins")).map(drop))
        })?;
        bob.save().wait()
    };
    erasure(&server, ADA).with_step(meanwhile).run().unwrap();
    assert_clean(&server, ADA);
    assert_eq!([coins(&bob), coins(&server.join(ADA)), coins(&server.join(3))], [5, 0, 100]);
}
