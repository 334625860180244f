use std::sync::mpsc::channel;
use std::{fs, thread};

use playervault::Retention;
use tempfile::tempdir;

use crate::support::*;

#[apply(on_every_backend)]
fn a_backup_of_a_live_player_has_history_pins_policy_and_ledger() {
    let server = Server::start();
    let (ada, store) = (server.join(ADA), server.players.store());
    store.set_retention(Retention::everything()).done();
    server.players.process_receipt(coin_pack("granted")).done();
    server.vault.compact().done();
    server.autosave(&ada, 30, 2 * SECOND);
    store.pin(ADA_KEY, 1).done();
    let waiting = playervault::Receipt::new("waiting", 2, "coins");
    assert!(server.players.process_receipt(waiting).failure().recorded);
    let (copy, versions) = (tempdir().unwrap(), history(store, ADA_KEY));
    assert!(server.vault.backup(&copy).done().is_sound());
    server.autosave(&ada, 40, 2 * SECOND);

    let copy = Server::on(copy, &server.clock);
    assert_eq!(history(copy.players.store(), ADA_KEY), versions);
    assert!(versions[0].is_pinned());
    assert_eq!(copy.players.store().retention().done(), Retention::everything());
    let ada = copy.join(ADA);
    copy.players.process_receipt(coin_pack("granted")).done();
    assert_eq!([coins(&ada), coins(&copy.join(2))], [30, 100]);
}

#[apply(on_every_backend)]
fn a_backup_during_saves_has_all_that_was_acknowledged_and_no_half_of_a_transform() {
    let server = Server::start();
    // These lie between the two keys, so that the backup reaches them at different moments.
    let fillers: Vec<_> = (0..500).map(|n| server.store.set(&format!("m{n}"), &n)).collect();
    fillers.into_iter().for_each(|write| assert_eq!(write.done(), 1));

    let copies = thread::scope(|scope| {
        let (acknowledge, acknowledged) = channel();
        let (vault, store) = (&server.vault, &server.store);
        scope.spawn(move || {
            for count in 1_i64.. {
                let set_all = move |all: &mut [playervault::Entry]| {
                    all.iter_mut().try_for_each(|entry| entry.set(&count))
                };
                vault.transform([(store, "a"), (store, "z")], set_all).done();
                if acknowledge.send(count).is_err() {
                    break;
                }
            }
        });
        [(); 5].map(|()| {
            let next = acknowledged.recv_timeout(PATIENCE).unwrap();
            let (at_least, copy) =
                (acknowledged.try_iter().last().unwrap_or(next), tempdir().unwrap());
            assert!(vault.backup(&copy).done().is_sound());
            (copy, at_least)
        })
    });

    for (copy, at_least) in copies {
        let copy = Server::on(copy, &server.clock);
        let count = copy.number("a").unwrap();
        assert!(count >= at_least, "{count} of {at_least} acknowledged transforms");
        assert_eq!(copy.number("z"), Some(count));
        assert_eq!(history(&copy.store, "z").len() as i64, count);
    }
}

#[apply(on_every_backend)]
fn a_directory_that_is_not_empty_is_refused_and_left_alone() {
    let (server, taken, copy) = (Server::start(), tempdir().unwrap(), tempdir().unwrap());
    fs::write(taken.path().join("notes.txt"), "mine").unwrap();
    assert_error(server.vault.backup(&taken).failure(), ErrorKind::InvalidInput, "notes.txt");
    assert_eq!(fs::read_dir(&taken).unwrap().count(), 1);

    server.store.set("k", &1).done();
    assert!(server.vault.backup(&copy).done().is_sound());
    server.store.set("k", &2).done();
    assert_error(server.vault.backup(&copy).failure(), ErrorKind::InvalidInput, "not empty");
    assert_eq!(Server::on(copy, &server.clock).number("k"), Some(1));
}
