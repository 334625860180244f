use std::time::Duration;

use playervault::ScoreOrder::HighestFirst;
use playervault::{Limits, Paging};

use super::{board, invites, number, rows};
use crate::support::*;

#[apply(on_every_backend)]
fn an_ordered_store_refuses_bad_input_and_changes_nothing() {
    let (server, invalid) = (Server::start(), ErrorKind::InvalidInput);
    let (wins, longest) = (board(&server), "k".repeat(255));
    wins.set("ada", i64::MAX).done();
    wins.set(&longest, 0).done();
    assert_error(server.vault.ordered_store("\u{1}leases").unwrap_err(), invalid, "control");
    assert_error(wins.in_scope("").unwrap_err(), invalid, "scope");
    for key in ["", "a\0b", &"k".repeat(256)] {
        assert_error(wins.set(key, 1).failure(), invalid, "the key");
        assert_error(wins.rank(key, HighestFirst).failure(), invalid, "Wins");
    }
    assert_error(wins.increment("ada", 1).failure(), invalid, r#"ordered store "Wins", key "ada""#);
    assert_error(wins.update("ada", |_| panic!("oops")).failure(), ErrorKind::Rejected, "oops");

    let of_keys = wins.list_keys("", Paging::first(1)).done().next.unwrap();
    for paging in [of_keys, Paging::resume("?", 1), Paging::first(0), Paging::first(10_001)] {
        assert_eq!(wins.list(HighestFirst, .., paging).failure().kind(), invalid);
    }
    assert_eq!(wins.list(HighestFirst, .., Paging::first(10_000)).done().items.len(), 2);
    assert_eq!(rows(&wins), [format!("ada={}", i64::MAX), format!("{longest}=0")]);
}

#[apply(on_every_backend)]
fn a_temporary_store_refuses_bad_input_and_changes_nothing() {
    let limits = Limits::default().with_value_bytes(1000);
    let (server, invalid) = (Server::with(settings().limits(limits)), ErrorKind::InvalidInput);
    let (store, named) = (invites(&server), r#"temporary store "Invites", key "k""#);
    store.set("k", &1, HOUR).done();
    assert_error(store.set("", &1, HOUR).failure(), invalid, "the key is empty");
    assert_error(store.set("k", &2, Duration::ZERO).failure(), invalid, "time to live");
    assert_error(store.set("k", &f64::NAN, HOUR).failure(), invalid, named);
    assert_error(store.set("k", &"x".repeat(1000), HOUR).failure(), invalid, "limit");
    assert_error(store.get::<String>("k").failure(), ErrorKind::WrongType, named);
    assert_error(
        store.update::<String>("k", HOUR, |old| old).failure(),
        ErrorKind::WrongType,
        named,
    );
    assert_error(store.update::<i64>("k", Duration::ZERO, |old| old).failure(), invalid, named);
    let panicked = store.update::<i64>("k", HOUR, |_| panic!("oops")).failure();
    assert_error(panicked, ErrorKind::Rejected, "oops");
    assert_eq!(number(&store, "k"), Some(1));
}
