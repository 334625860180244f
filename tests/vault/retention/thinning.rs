use std::time::Duration;

use playervault::{AdminNote, Cause, KeyInfo, Retention, Time};

use crate::support::*;

/// The default policy, as the manual words it.
fn stays(version: &KeyInfo, next: &KeyInfo, now: Time) -> bool {
    let is_last_of = |period: Duration| {
        let number = |info: &KeyInfo| info.updated().unix_micros() / period.as_micros() as i64;
        number(version) != number(next)
    };
    match next.updated() {
        superseded if superseded + 15 * MINUTE > now => true,
        superseded if superseded + DAY > now => is_last_of(5 * MINUTE),
        superseded => superseded + 30 * DAY > now && is_last_of(HOUR),
    }
}

#[apply(on_every_backend)]
fn the_default_policy_thins_autosaves_by_their_age() {
    let mut rng = fastrand::Rng::with_seed(3);
    let server = Server::start();
    let (ada, store) = (server.join(ADA), server.players.store());
    let mut written = Vec::new();
    // Four sittings: 33 days, 29 days and 2 days ago, and up to now.
    for (saves, longest_gap_s, then_away) in
        [(10, 900, 4 * DAY), (25, 900, 27 * DAY), (25, 900, 2 * DAY), (60, 120, Duration::ZERO)]
    {
        for _ in 0..saves {
            server.autosave(&ada, written.len() as u64 + 1, rng.u32(2..longest_gap_s) * SECOND);
            written.push(info(store, ADA_KEY));
        }
        server.pass(then_away);
    }

    let now = server.clock.now();
    let staying = written.windows(2).filter(|pair| stays(&pair[0], &pair[1], now));
    let expected: Vec<_> = staying.map(|pair| pair[0].version()).chain([120]).collect();
    assert!((25..60).contains(&expected.len()), "{expected:?}");
    assert_eq!(server.kept(store, ADA_KEY), expected);
    for version in expected {
        assert_eq!(store.get_version::<Save>(ADA_KEY, version).done().unwrap().coins, version);
    }
}

#[apply(on_every_backend)]
fn autosaves_all_stay_for_15_minutes_after_they_were_superseded() {
    let server = Server::start();
    let (ada, store) = (server.join(ADA), server.players.store());
    (1..=4).for_each(|coins| server.autosave(&ada, coins, 10 * SECOND));
    server.pass(15 * MINUTE - 11 * SECOND);
    assert_eq!(server.kept(store, ADA_KEY), [1, 2, 3, 4]);
    server.pass(2 * SECOND);
    assert_eq!(server.kept(store, ADA_KEY), [1, 3, 4]);
}

#[apply(on_every_backend)]
fn no_other_cause_is_thinned() {
    let server = Server::start();
    server.store_coins(1);
    server.store_coins(2);
    let (ada, store) = (server.join(ADA), server.players.store());
    server.autosave(&ada, 3, 2 * SECOND);
    ada.set(COINS, 4).unwrap();
    ada.save().done();
    server.players.process_receipt(coin_pack("a")).done();
    server.autosave(&ada, 6, 2 * SECOND);
    ada.set(COINS, 7).unwrap();
    ada.leave().done();
    server.store_coins(8);

    server.pass(29 * DAY);
    assert_eq!(server.kept(store, ADA_KEY), [1, 2, 4, 5, 7, 8]);
}

#[apply(on_every_backend)]
fn the_autosave_before_an_admin_change_stays() {
    let server = Server::start();
    let (ada, store) = (server.join(ADA), server.players.store());
    (1..=3).for_each(|coins| server.autosave(&ada, coins, 2 * SECOND));
    ada.leave().done();
    assert_eq!(info(store, ADA_KEY).causes(), Cause::Autosave.into());
    let admin = store.as_admin(AdminNote { actor: "grace".into(), reason: None }).unwrap();
    admin.set(ADA_KEY, &Save::default()).done();

    server.pass(29 * DAY);
    assert_eq!(server.kept(store, ADA_KEY), [1, 3, 4]);
}

#[apply(on_every_backend)]
fn a_snapshot_keeps_its_autosave_whatever_policy_is_set_later() {
    let server = Server::start();
    let (ada, store) = (server.join(ADA), server.players.store());
    (1..=3).for_each(|coins| server.autosave(&ada, coins, 10 * SECOND));
    let moment = server.vault.snapshot().done();
    assert_eq!(store.retention().done(), Retention::default());
    store.set_retention(Retention::default().keep_for(2 * DAY)).done();
    server.pass(SECOND);
    (4..=6).for_each(|coins| server.autosave(&ada, coins, 10 * SECOND));

    server.pass(DAY);
    assert_eq!(server.kept(store, ADA_KEY), [1, 3, 6]);
    assert_eq!(store.get_at::<Save>(ADA_KEY, moment).done().unwrap().coins, 3);
}
