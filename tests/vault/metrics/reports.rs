use std::time::Instant;

use playervault::{Operation, Vault};

use super::outcomes;
use crate::support::*;

/// On the real clock, as a test backend does not report.
#[apply(on_every_backend)]
fn a_server_reports_when_asked_and_until_it_shuts_down() {
    let place = Place::fresh();
    let open = |name| Vault::builder().server_name(name).open(place.location()).unwrap();
    let (watcher, game) = (open("watcher"), open("game"));
    game.store("Guilds").unwrap().set("wolves", "four").done();

    let asked = Instant::now();
    let all = loop {
        match watcher.metrics_of_all().done() {
            all if all.len() > 1 => break all,
            _ => assert!(asked.elapsed() < PATIENCE, "the game never reported"),
        }
        std::thread::sleep(50 * MILLISECOND);
    };
    assert_eq!(Vec::from_iter(all.iter().map(|one| &one.server)), ["watcher", "game"]);
    assert_eq!(outcomes(&all[1], Operation::Set), (1, vec![]));

    game.shutdown(PATIENCE).done();
    assert_eq!(watcher.metrics_of_all().done().len(), 1);
    let usage = watcher.usage().done();
    assert_eq!((usage.stores, usage.keys, usage.value_bytes), (1, 1, 5));
    assert!(usage.disk_bytes > Some(4096), "{usage:?}");
}
