//! The right to be forgotten.

mod interrupted;
mod jobs;
mod ledger;
mod live;
mod reach;
mod steps;

use playervault::admin::{Erasure, Footprint};

use crate::support::*;

fn erasure(server: &Server, user: u64) -> Erasure<'_> {
    Erasure::of(&server.vault, [user]).unwrap()
}

/// Erases `user`, checks that, and moves the clock past it.
#[track_caller]
fn erase(server: &Server, user: u64) -> Footprint {
    let erased = erasure(server, user).run().unwrap();
    assert_clean(server, user);
    server.pass(MILLISECOND);
    erased
}

#[track_caller]
fn assert_clean(server: &Server, user: u64) {
    let remains = erasure(server, user).check().unwrap();
    assert!(remains.is_clean(), "{remains:?}");
    assert!(server.vault.verify().done().is_sound());
}
