//! Clusters, and a small game to play on them.

mod cluster;
mod folder;
mod game;
mod gate;
mod load;
mod pair;
mod port;
mod waiting;

pub use cluster::Cluster;
pub use game::*;
pub use gate::Gate;
pub use load::Load;
pub use pair::Pair;
use playervault::{Error, ErrorKind, Vault};
pub use port::Port;
pub use waiting::{Finish, wait_for, wait_until};

/// Opens the vault at `url`, and checks that it takes a write.
#[track_caller]
pub fn open_and_use(url: &str) -> Vault {
    let vault = Vault::open(url).unwrap();
    let store = vault.store("Probes").unwrap();
    let count = store.increment("count", 1).done();
    assert!(store.get("count").done() >= Some(count));
    vault
}

#[track_caller]
pub fn assert_refused(url: &str, kind: ErrorKind, words: &str) -> Error {
    let error = Vault::open(url).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    error
}
