use playervault::admin::{self, Stage};
use playervault::{AdminNote, Retention, WhenLocked};

use super::*;

const KEYS: i64 = 600;

fn things(server: &Server, time: Time) -> Rewind {
    Rewind::rollback(Records::of_store(&server.store), time)
}

fn set_all(server: &Server, value: i64) {
    let writes: Vec<_> =
        (0..KEYS).map(|key| server.store.set(&format!("{key:03}"), &value)).collect();
    writes.into_iter().for_each(|write| _ = write.done());
}

fn sum(server: &Server) -> i64 {
    admin::export(&server.store).map(|record| record.unwrap().value.decode::<i64>().unwrap()).sum()
}

/// Runs `rewind` from a tool whose connection fails after the first keys.
fn interrupt(tool: &Server, rewind: Rewind) {
    let mut fault = None;
    let cut = |stage| {
        if stage != Stage::Reading {
            fault.get_or_insert_with(|| tool.inject(Fault::fail_before(Requests::All)));
        }
    };
    assert_error(rewind.run(cut).unwrap_err(), ErrorKind::Unavailable, "run again");
    tool.settle();
    tool.heal();
}

/// A game, and a tool whose rollback of every key from 2 to 1, at the moment returned, was interrupted.
fn half_rolled_back() -> (Server, Server, Time) {
    let server = Server::start();
    set_all(&server, 1);
    let then = moment(&server);
    set_all(&server, 2);
    let tool = server.neighbour();
    interrupt(&tool, things(&tool, then));
    (server, tool, then)
}

#[apply(on_every_backend)]
fn a_prefix_goes_back_later_keys_go_and_the_undo_brings_all_back() {
    let server = Server::start();
    let (store, europe) = (&server.store, server.store.in_scope("eu").unwrap());
    let set =
        |keys: &[&str], value: i64| keys.iter().for_each(|key| _ = store.set(key, &value).done());
    let all = || ["a-changed", "a-removed", "a-same", "a-new", "b"].map(|key| server.number(key));
    set(&["a-changed", "a-removed", "a-same", "b"], 1);
    let then = moment(&server);
    set(&["a-changed", "a-new", "b"], 2);
    store.remove("a-removed").done();
    europe.set("a-new", &2).done();
    let before = all();

    let rewind = |time| Rewind::rollback(Records::of_prefix(store, "a"), time);
    let effects = rewind(then).preview(|| ()).unwrap();
    assert_eq!((effects.restored, effects.removed, all()), (2, 1, before));
    let done = run(rewind(then));
    assert_eq!((done.effects, all()), (effects, [Some(1), Some(1), Some(1), None, Some(2)]));
    assert_eq!((history(store, "a-same").len(), europe.get("a-new").done()), (1, Some(2)));
    let _ = run(rewind(done.undo));
    assert_eq!(all(), before);
}

#[apply(on_every_backend)]
fn the_whole_vault_goes_back_with_players_who_were_never_saved_and_paid_goods_come_again() {
    let server = obliging(Server::start());
    let (tool, [ada]) = (server.neighbour(), players(&server));
    let then = moment(&server);
    server.store.set("k", &1).done();
    server.players.process_receipt(coin_pack("paid")).done();
    let newcomer = server.join(2);
    [&ada, &newcomer].into_iter().for_each(|cheat| cheat.set(COINS, 1_000_000).unwrap());

    let note = AdminNote { actor: "ops".into(), reason: Some("exploit".into()) };
    let done = run(Rewind::rollback(Records::of_vault(&tool.vault, note.clone()).unwrap(), then));
    assert_eq!((done.effects.sessions, done.effects.removed, done.effects.deliveries), (2, 2, 1));
    assert_eq!(info(server.players.store(), ADA_KEY).admin(), Some(&note));
    assert_eq!((at_next_load(&server), server.number("k")), ([110, 0], None));
}

#[apply(on_every_backend)]
fn a_partner_outside_the_scope_is_included_or_nothing_is_written() {
    let server = obliging(Server::start());
    let [ada, bob] = players(&server);
    let then = moment(&server);
    pay(&server, &ada, &bob, 4);
    let rewind = Rewind::rollback(Records::of_prefix(server.players.store(), ADA_KEY), then);
    assert_error(rewind.run(|_| ()).unwrap_err(), ErrorKind::CutsATrade, "User_2");
    assert_error(
        rewind.clone().partners(Partners::Leave).run(|_| ()).unwrap_err(),
        ErrorKind::InvalidInput,
        "partners",
    );
    assert!(!ada.has_ended() && !bob.has_ended());
    let _ = run(with_partners(rewind));
    assert_eq!(at_next_load(&server), [10, 10]);
}

#[apply(on_every_backend)]
fn an_interrupted_rollback_keeps_its_keys_closed_across_a_restart_until_it_is_finished() {
    let (server, tool, then) = half_rolled_back();
    drop(tool);
    let server = server.restart();
    assert!((KEYS + 1..2 * KEYS).contains(&sum(&server)));

    let records = Records::of_store(&server.store);
    assert!(admin::barriers(&records).unwrap()[0].contains("rollback of store \"Things\""));
    let refusals = [
        server.store.set("new", &5).failure(),
        server.store.increment("599", 5).failure(),
        server.store.lock_with::<i64>("599", no_wait()).failure(),
        Rewind::restore(&server.store, "599", At::Version(1)).unwrap().run(|_| ()).unwrap_err(),
    ];
    refusals.into_iter().for_each(|error| assert_error(error, ErrorKind::Barred, "run it again"));
    server.store_coins(5);
    let mut waiting = server.store.lock::<i64>("599");
    server.assert_waiting(&mut waiting);

    let done = run(things(&server, then));
    assert_eq!((done.effects.restored, sum(&server)), (KEYS as u64, KEYS));
    assert_eq!([history(&server.store, "000").len(), history(&server.store, "599").len()], [3, 3]);
    let (lock, value) = server.run(waiting).unwrap();
    assert_eq!(value, Some(1));
    lock.unlock().done();
    let _ = run(things(&server, done.undo));
    assert_eq!(sum(&server), 2 * KEYS);
}

#[apply(on_every_backend)]
fn a_rollback_to_another_moment_replaces_an_interrupted_one() {
    let (server, tool, _) = half_rolled_back();
    let _ = run(things(&tool, moment(&server)));
    assert_eq!(sum(&server), 2 * KEYS);
    server.store.set("new", &5).done();
}

#[apply(on_every_backend)]
fn a_thinned_moment_is_reported_and_an_expired_one_is_refused() {
    let server = obliging(Server::start());
    let [ada] = players(&server);
    let mut times = Vec::new();
    for coins in 11..=14 {
        server.autosave(&ada, coins, SECOND);
        times.push(moment(&server));
    }
    ada.leave().done();
    server.pass(HOUR);
    assert_eq!(server.kept(server.players.store(), ADA_KEY), [1, 5]);
    let done = run(roll_back_players(&server, times[1]));
    assert_eq!((done.effects.thinned, server.saved_coins()), (1, Some(10)));

    server.players.store().set_retention(Retention::everything().keep_for(MINUTE)).done();
    server.pass(HOUR);
    server.vault.compact().done();
    assert_error(
        roll_back_players(&server, times[3]).run(|_| ()).unwrap_err(),
        ErrorKind::NotFound,
        ADA_KEY,
    );
    server.players.join_with(ADA, WhenLocked::Fail).loaded().done();
}

#[apply(on_every_backend)]
fn a_moment_in_the_future_or_long_before_every_key_is_refused() {
    let server = Server::start();
    let ([ada], now) = (players(&server), server.clock.now());
    assert_error(
        roll_back_players(&server, now + HOUR).run(|_| ()).unwrap_err(),
        ErrorKind::InvalidInput,
        "future",
    );
    assert_error(
        roll_back_players(&server, now - 365 * DAY).run(|_| ()).unwrap_err(),
        ErrorKind::NotFound,
        "older",
    );
    ada.set(COINS, 5).unwrap();
}

#[apply(on_every_backend)]
fn a_rerun_with_another_choice_of_redelivery_applies_it_to_every_key() {
    for (redelivers, expected) in [(true, 110), (false, 10)] {
        let server = obliging(Server::start());
        let [ada] = players(&server);
        let (store, then) = (server.players.store(), moment(&server));
        server.players.process_receipt(coin_pack("paid")).done();
        ada.leave().done();
        let later: Vec<_> = (0..KEYS).map(|key| store.set(&format!("Z{key}"), &1)).collect();
        later.into_iter().for_each(|write| _ = write.done());

        let tool = server.neighbour();
        let rewind = |redelivers| {
            let rewind = roll_back_players(&tool, then);
            if redelivers { rewind } else { rewind.without_redelivery() }
        };
        interrupt(&tool, rewind(!redelivers));
        assert_error(
            admin::remove(&Records::of_store(store), || ()).unwrap_err(),
            ErrorKind::Barred,
            "rollback",
        );
        assert_eq!(run(rewind(redelivers)).effects.deliveries, 1);
        assert_eq!(at_next_load(&server), [expected]);
    }
}

#[apply(on_every_backend)]
fn a_replacement_that_is_interrupted_before_it_writes_still_takes_every_key_back() {
    let server = Server::start();
    set_all(&server, 1);
    let first = moment(&server);
    set_all(&server, 2);
    let second = moment(&server);
    set_all(&server, 3);
    let tool = server.neighbour();
    interrupt(&tool, things(&tool, second));

    let mut fault = None;
    let cut = |_| _ = fault.get_or_insert_with(|| tool.inject(Fault::fail_before(Requests::All)));
    things(&tool, first).run(cut).unwrap_err();
    tool.settle();
    tool.heal();
    let _ = run(things(&tool, first));
    assert_eq!(sum(&server), KEYS);
}
