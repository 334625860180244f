use playervault::Retention;

use crate::support::*;

#[apply(on_every_backend)]
fn a_policy_covers_all_scopes_of_one_store_and_survives_a_restart() {
    let stores = |server: &Server| {
        let [brief, usual, lasting] =
            ["Brief", "Usual", "Lasting"].map(|name| server.vault.store(name).unwrap());
        [brief.in_scope("eu").unwrap(), brief, usual, lasting]
    };
    let an_hour = Retention::everything().keep_for(HOUR);
    let server = Server::start();
    for store in stores(&server) {
        store.set("k", &1).done();
        store.set("k", &2).done();
    }
    stores(&server)[1].set_retention(an_hour.clone()).done();
    stores(&server)[3].set_retention(Retention::everything()).done();

    let server = server.restart();
    let counts = || stores(&server).map(|store| server.kept(&store, "k").len());
    server.pass(2 * HOUR);
    assert_eq!(counts(), [1, 1, 2, 2]);
    server.pass(31 * DAY);
    assert_eq!(counts(), [1, 1, 1, 2]);

    let server = server.restart();
    let expected = [an_hour.clone(), an_hour, Retention::default(), Retention::everything()];
    assert_eq!(stores(&server).map(|store| store.retention().done()), expected);
}
