use playervault::Vault;
use playervault::testing::ManualClock;
use tempfile::tempdir;

use crate::support::*;

fn in_tokio<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

#[apply(on_every_backend)]
fn a_request_can_be_waited_for_or_polled_without_a_runtime() {
    let server = Server::start();
    assert_eq!(server.store.set("k", &1).wait(), Ok(1));
    let (held, mut polled) = server.stall(|| server.store.set("k", &2));
    assert_eq!(polled.try_take(), None);
    held.lift();
    assert_eq!(server.run_until(|| polled.try_take()), Ok(2));
    assert_eq!(polled.try_take(), None);
}

#[apply(on_every_backend)]
fn a_vault_opens_works_and_drops_inside_a_runtime() {
    let open = fresh_opener();
    let _ada = in_tokio(async {
        let vault = open();
        let store = vault.store("S").unwrap();
        assert_eq!(store.set("k", &1).await, Ok(1));
        // More waits than tokio lets a task make without yielding.
        for _ in 0..300 {
            assert_eq!(store.get("k").wait(), Ok(Some(1)));
        }
        let ada = game(&vault).build().unwrap().join(ADA);
        ada.loaded().await.unwrap();
        ada.set(COINS, 7).unwrap();
        drop(store.set("k", &2));
        ada
    });
    let vault = open();
    assert_eq!(vault.store("S").unwrap().get("k").done(), Some(2));
    let ada = game(&vault).build().unwrap().join(ADA);
    ada.loaded().done();
    assert_eq!(coins(&ada), 7);
}

#[apply(on_every_backend)]
fn a_vault_outlives_the_runtime_that_opened_it() {
    let server = in_tokio(async { Server::start() });
    let set = server.store.set("k", &1);
    assert_eq!(in_tokio(set), Ok(1));
    assert_eq!(server.number("k"), Some(1));
}

#[test]
fn a_transform_may_drop_the_last_handle() {
    let directory = tempdir().unwrap();
    let store = open_directory(directory.path()).unwrap().store("S").unwrap();
    let (pause, stop) = Pause::new();
    let mut last = Some(store.clone());
    let update = store.update("k", move |_| {
        stop();
        drop(last.take());
        Some(1)
    });
    drop((store, pause));
    update.done();
    // The vault closes by itself, and nothing says when. Until then, this is only its client.
    let reopened = ManualClock::new()
        .advance_until(SECOND, || open_directory(directory.path()).ok().filter(Vault::is_owner));
    assert_eq!(reopened.unwrap().store("S").unwrap().get("k").done(), Some(1));
}
