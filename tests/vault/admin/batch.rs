use std::num::NonZeroU32;

use playervault::admin::{self, Batch, BatchReport, Edit};

use super::*;

fn bonus(edit: &mut Edit) -> Result<(), Error> {
    let had = edit.get(COINS)?.unwrap_or(0);
    edit.set(COINS, had + 1000)
}

fn batch(server: &Server) -> Batch {
    Batch::new(Records::of_store(server.players.store()), "bonus")
}

fn counts(report: &BatchReport) -> [u64; 4] {
    [report.changed, report.unchanged, report.done_before, report.failed.len() as u64]
}

fn fill(server: &Server, ids: std::ops::RangeInclusive<u64>) {
    let writes: Vec<_> = ids
        .map(|id| {
            server.players.store().set(&format!("User_{id}"), &Save { coins: 10, items: vec![] })
        })
        .collect();
    writes.into_iter().for_each(|write| _ = write.done());
}

fn all_coins(server: &Server) -> Vec<u64> {
    let mut all: Vec<_> = admin::export(server.players.store())
        .map(|record| record.unwrap().value.decode::<Save>().unwrap().coins)
        .collect();
    all.dedup();
    all
}

// Scenario 20.
#[apply(on_every_backend)]
fn a_batch_resumes_after_a_crash_and_applies_once_though_players_go_on() {
    let server = Server::start();
    let (tool, [ada]) = (server.neighbour(), players(&server));
    fill(&server, 2..=1200);
    let mut fault = None;
    let cut = || _ = fault.get_or_insert_with(|| tool.inject(Fault::fail_before(Requests::All)));
    assert_error(batch(&tool).run(bonus, cut).unwrap_err(), ErrorKind::Unavailable, "resumes");
    tool.crash();
    assert!(all_coins(&server).contains(&10) && coins(&ada) == 1010);

    // Later saves bury the batch's versions.
    for session in [ada, server.join(10)] {
        session.push(ITEMS, "sword".into()).unwrap();
        session.leave().done();
    }
    let [changed, _, done_before, failed] = counts(&batch(&server).run(bonus, || ()).unwrap());
    assert!(changed > 0 && done_before > 0 && (changed + done_before, failed) == (1200, 0));
    assert_eq!(all_coins(&server), [1010]);
}

#[apply(on_every_backend)]
fn failed_keys_are_reported_and_only_they_are_changed_by_the_next_run() {
    let server = Server::start();
    fill(&server, 1..=3);
    let picky = |edit: &mut Edit| {
        if edit.key() == "User_2" { Err(Error::rejected("not now")) } else { bonus(edit) }
    };
    let report = batch(&server).run(picky, || ()).unwrap();
    assert_eq!((counts(&report), report.failed[0].0.key.as_str()), ([2, 0, 0, 1], "User_2"));
    assert_eq!(counts(&batch(&server).run(bonus, || ()).unwrap()), [1, 0, 2, 0]);
    assert_eq!(all_coins(&server), [1010]);

    assert_eq!(counts(&batch(&server).run(picky, || ()).unwrap()), [2, 0, 0, 1]);
    assert_eq!(counts(&batch(&server).restart().run(bonus, || ()).unwrap()), [3, 0, 0, 0]);
    assert_eq!(all_coins(&server), [3010, 2010, 3010]);
}

#[apply(on_every_backend)]
fn a_preview_shows_samples_and_writes_nothing() {
    let server = Server::start();
    let [ada] = players(&server);
    fill(&server, 2..=9);
    let report = batch(&server)
        .preview(|edit| if edit.key() == "User_9" { Ok(()) } else { bonus(edit) }, || ())
        .unwrap();
    assert_eq!((counts(&report), report.samples.len()), ([8, 1, 0, 0], 5));
    assert_eq!(report.samples[0].1.changes()[0].new, Some(document(json!(1010))));
    assert_eq!((coins(&ada), all_coins(&server)), (10, vec![10]));
}

#[apply(on_every_backend)]
fn a_reset_reaches_a_session_whose_last_save_needs_none() {
    let server = Server::start();
    let [ada] = players(&server);
    ada.set(COINS, 99).unwrap();
    let tool = server.neighbour();
    let report = batch(&tool).run(|edit| edit.set(COINS, 10), || ());
    assert_eq!((counts(&report.unwrap()), coins(&ada)), ([1, 0, 0, 0], 10));
}

#[apply(on_every_backend)]
fn the_rate_holds_keys_back() {
    let server = Server::start();
    fill(&server, 1..=3);
    let paid = |id| server.players.peek::<Save>(id).done().unwrap().coins > 10;
    std::thread::scope(|scope| {
        scope.spawn(|| batch(&server).rate(NonZeroU32::MIN).run(bonus, || ()).unwrap());
        server.await_without_time(|| paid(1).then_some(()));
        server.pass(SECOND - MILLISECOND);
        assert!(!paid(2));
        server.run_until(|| paid(3).then_some(()));
    });
}

#[apply(on_every_backend)]
fn a_corrected_batch_can_resume_and_changes_again_the_keys_that_were_taken_back() {
    let server = Server::start();
    fill(&server, 1..=4);
    let (store, before) = (server.players.store(), moment(&server));
    let picky = |edit: &mut Edit| {
        if edit.key() == "User_4" { Err(Error::rejected("a bug")) } else { bonus(edit) }
    };
    let first = batch(&server).run(picky, || ()).unwrap();
    for key in ["User_1", "User_2"] {
        store.restore(key, At::Time(before)).done();
    }
    store.restore("User_2", At::Version(2)).done();

    let corrected = Batch::new(Records::of_prefix(store, "User_"), "corrected");
    assert_eq!(corrected.preview(bonus, || ()).unwrap().beside, Some(first.began));
    assert_eq!(counts(&corrected.resume().run(bonus, || ()).unwrap()), [2, 0, 2, 0]);
    assert_eq!(all_coins(&server), [1010]);
}
