//! Going back to a thinned version must bring each later purchase exactly once.

use playervault::admin::{Existing, Import};
use playervault::{Limits, Time};

use crate::support::*;

/// Version 1 is a write, 2 has the purchase `a`, 3 and 4 are autosaves, and 5
/// and 6 have `b` and `c`. Returns the time of version 4, which is thinned, as is 3.
fn with_thinned_autosaves() -> (Server, Time) {
    let server = Server::start();
    server.store_coins(0);
    let ada = server.join(ADA);
    server.players.process_receipt(coin_pack("a")).done();
    (101..=102).for_each(|coins| server.autosave(&ada, coins, 2 * SECOND));
    let thinned = info(server.players.store(), ADA_KEY).updated();
    for id in ["b", "c"] {
        server.players.process_receipt(coin_pack(id)).done();
    }
    ada.leave().done();
    server.pass(HOUR);
    assert_eq!(server.kept(server.players.store(), ADA_KEY), [1, 2, 5, 6]);
    (server, thinned)
}

#[track_caller]
fn coins_after_the_shop_retries(server: &Server) -> u64 {
    let ada = server.join(ADA);
    let loaded = coins(&ada);
    for id in ["a", "b", "c"] {
        server.players.process_receipt(coin_pack(id)).done();
    }
    assert_eq!(coins(&ada), loaded);
    ada.leave().done();
    loaded
}

#[apply(on_every_backend)]
fn a_restore_to_a_thinned_time_and_its_undo() {
    let (server, thinned) = with_thinned_autosaves();
    let store = server.players.store();
    assert_error(store.restore(ADA_KEY, At::Version(4)).failure(), ErrorKind::NotFound, "4");
    store.restore(ADA_KEY, At::Time(thinned)).done();
    assert_eq!(server.saved_coins(), Some(100));
    assert_eq!(coins_after_the_shop_retries(&server), 300);
    store.restore(ADA_KEY, At::Version(6)).done();
    assert_eq!(coins_after_the_shop_retries(&server), 302);
}

#[apply(on_every_backend)]
fn an_import_whose_base_version_is_thinned() {
    for (delivered, coins) in [(json!([]), 107), (json!(["b"]), 207), (json!(["c"]), 207)] {
        let (server, _) = with_thinned_autosaves();
        let value = Save { coins, ..Save::default() };
        let line =
            json!({"key": ADA_KEY, "value": value, "base_version": 4, "delivered": delivered});
        let mut import =
            Import::from_text("unsaved", line.to_string().as_bytes(), Limits::default(), || ())
                .unwrap();
        import.run(server.players.store(), Existing::Overwrite, || ()).unwrap();
        assert_eq!(coins_after_the_shop_retries(&server), 307, "{line}");
    }
}
