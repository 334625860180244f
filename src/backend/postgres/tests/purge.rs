//! What other servers and the lanes remember of purged keys.

use pollster::block_on;

use super::Schema;
use crate::backend::conformance::barriers::raise;
use crate::backend::conformance::driver::{key, set, value};
use crate::backend::conformance::purge::{lock, trade, user_12};
use crate::backend::{Commit, Content};
use crate::record::{Reason, Selection, Work};

#[test]
#[ignore = "needs PostgreSQL"]
fn another_servers_cache_brings_neither_a_key_nor_a_link_back() {
    let schema = Schema::new();
    let (game, tool) = (schema.server(), schema.server());
    game.commit([set("User_12", 1), trade("a", Content::Full(value(1)), &["User_12"])]);
    block_on(tool.backend.purge(&user_12())).unwrap();
    game.commit([lock("a")]);
    assert_eq!(block_on(tool.backend.find_remnants(&user_12())), Ok([].into()));
    assert_eq!(game.commit([set("User_12", 2)]).versions[..], [1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_remembered_refusal_keeps_its_kind_and_loses_the_key() {
    let schema = Schema::new();
    let (vault, root) = (schema.server(), Selection::Key(key("User_12")));
    vault
        .commit([raise(root.clone().into(), Reason::Job { root, work: Work::Removal, job: None })]);
    let first = vault.prepare(1, [set("User_12", 1)]);
    let resend = Commit { in_doubt_since: Some(vault.clock.now()), ..first };
    let before = vault.send(&resend).unwrap_err();
    block_on(vault.backend.purge(&user_12())).unwrap();
    let after = vault.send(&resend).unwrap_err();
    assert_eq!([&before, &after].map(|it| it.to_string().contains("User_12")), [true, false]);
    assert_eq!(before.kind(), after.kind());
}
