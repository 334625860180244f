use playervault::Retention;

use super::damage::{Part, flip_entry, salvage};
use crate::support::*;

#[test]
fn a_salvage_that_loses_a_policy_does_not_expire_what_it_kept() {
    let server = Server::start();
    server.store.set_retention(Retention::everything()).done();
    server.store.set("k", &1).done();
    server.store.set("k", &2).done();
    let (clock, files) = (server.clock.clone(), server.stop());
    flip_entry(files.path(), "retention", 0, Part::Value);

    let server = Server::on(salvage(files.path()).0, &clock);
    server.pass(31 * DAY);
    assert_eq!(server.kept(&server.store, "k"), [1, 2]);
}
