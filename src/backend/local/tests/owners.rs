//! Who gets the directory, and what becomes of clients when its owner goes.

use std::thread;
use std::time::Duration;

use futures_util::future::join_all;
use pollster::block_on;

use super::{Local, Machine, Role, eventually};
use crate::backend::conformance::driver::{Driver, set, value};
use crate::backend::{IfMissing, Lifetime, Mutation, OpenOptions, Verdict, Write};
use crate::error::ErrorKind;
use crate::host::{Clock, Host};
use crate::record::{At, Reserved};

const LEASE: Duration = Duration::from_secs(30);

fn take_lease(vault: &Driver, name: &str) {
    let put = Mutation::PutEntry { value: "holder".into(), lifetime: Lifetime::Lease(LEASE) };
    vault.commit([Write::entry(Reserved::Leases.address(name), None, put)]);
}

fn is_live(vault: &Driver, lease: &str) -> bool {
    block_on(vault.backend.read_entry(&Reserved::Leases.address(lease))).unwrap().is_some()
}

/// Returns once an open that was begun before would have been refused, were it not waiting.
fn outlast_a_refusal() {
    let other = Machine::new();
    let _resident = other.open(Role::Sole);
    assert!((0..2).all(|_| other.try_open(Role::Sole).is_err()));
}

#[test]
fn commits_under_way_apply_once_while_owners_come_and_go() {
    let machine = Machine::new();
    let mut owner = machine.open(Role::Any);
    let client = machine.open(Role::Client);
    let names: Vec<_> = (0..200).map(|key| format!("k{key}")).collect();
    for round in 1..=5 {
        let commits: Vec<_> = (1..)
            .zip(&names)
            .map(|(lane, name)| client.prepare(lane, [set(name, round)]))
            .collect();
        let backend = &client.backend;
        thread::scope(|scope| {
            let sending = scope
                .spawn(|| block_on(join_all(commits.iter().map(|commit| backend.commit(commit)))));
            eventually(|| owner.get(&names[0], At::Latest) == Some(value(round)));
            owner.backend.close();
            owner = machine.open(Role::Any);
            for verdict in sending.join().unwrap() {
                assert!(
                    matches!(&verdict, Ok(Verdict::Applied(applied)) if applied.versions[..] == [round]),
                    "{verdict:?}"
                );
            }
        });
    }
}

#[test]
fn a_client_takes_over_and_serves_the_others() {
    let machine = Machine::new();
    let [tool, game, other] =
        [Role::Visitor, Role::Any, Role::Client].map(|role| machine.open(role));
    game.commit([set("a", 1)]);
    assert!(tool.backend.is_owner() && !game.backend.is_owner());
    drop(tool);
    other.commit([set("a", 2)]);
    assert_eq!(game.get("a", At::Version(2)), Some(value(2)));
    assert!(game.backend.is_owner() && !other.backend.is_owner());
}

#[test]
fn a_new_owner_gives_a_full_expiry_to_the_leases_of_living_clients_only() {
    let machine = Machine::new();
    let [owner, living, dead] =
        [Role::Any, Role::Client, Role::Client].map(|role| machine.open(role));
    [(&owner, "owner"), (&living, "living"), (&dead, "dead")]
        .into_iter()
        .for_each(|(vault, name)| take_lease(vault, name));
    drop((owner, dead));
    machine.clock.advance(10 * LEASE);

    let next = machine.open(Role::Any);
    machine.clock.advance(LEASE - Duration::from_secs(1));
    assert_eq!(["owner", "living", "dead"].map(|name| is_live(&next, name)), [false, true, false]);
    machine.clock.advance(Duration::from_secs(1));
    assert!(!is_live(&next, "living"));
}

#[test]
fn a_lease_ends_soon_after_its_client_does() {
    let machine = Machine::new();
    let [owner, staying, going] =
        [Role::Any, Role::Client, Role::Client].map(|role| machine.open(role));
    take_lease(&staying, "staying");
    take_lease(&going, "going");
    drop(going);
    eventually(|| !is_live(&owner, "going"));
    assert!(is_live(&owner, "staying"));
}

#[test]
fn a_lease_that_was_given_up_is_not_carried_on() {
    let machine = Machine::new();
    let [owner, client] = [Role::Any, Role::Client].map(|role| machine.open(role));
    take_lease(&client, "lease");
    client.commit([Write::entry(Reserved::Leases.address("lease"), None, Mutation::DeleteEntry)]);
    drop(owner);
    assert!(!is_live(&machine.open(Role::Any), "lease"));
}

#[test]
fn a_sole_owner_and_a_game_that_shares_refuse_each_other() {
    for [first, second] in [[Role::Sole, Role::Any], [Role::Any, Role::Sole]] {
        let machine = Machine::new();
        let _owner = machine.open(first);
        assert_eq!(machine.try_open(second).err().unwrap().kind(), ErrorKind::InUse);
    }
}

#[test]
fn a_game_without_a_socket_waits_for_a_tool() {
    let machine = Machine::new();
    let tool = machine.open(Role::Visitor);
    thread::scope(|scope| {
        let game = scope.spawn(|| machine.try_open(Role::Sole));
        outlast_a_refusal();
        drop(tool);
        assert!(game.join().unwrap().is_ok());
    });
}

#[test]
fn a_long_path_has_a_socket_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a".repeat(200)).join("b".repeat(200));
    let open = || {
        Local::open(&path, IfMissing::Create, OpenOptions::default(), &Host::new(Clock::system()))
    };
    let (_owner, client) = (open().unwrap(), open().unwrap());
    assert!(client.engine().is_none());
}

#[test]
fn a_verify_that_had_to_wait_mends_nothing() {
    let machine = Machine::new();
    machine.open(Role::Any).commit([set("a", 1)]);
    let manifest = machine.folder.path().join("manifest-1.pvlist");
    std::fs::write(&manifest, "rubbish").unwrap();
    let another_verify =
        std::fs::File::open(machine.folder.path().join("playervault.lock")).unwrap();
    another_verify.lock().unwrap();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| crate::admin::verify(&machine.folder));
        outlast_a_refusal();
        another_verify.unlock().unwrap();
        assert!(!waiting.join().unwrap().unwrap().is_sound());
    });
    assert_eq!(std::fs::read(manifest).unwrap(), b"rubbish");
}

#[cfg(unix)]
#[test]
fn as_root_only_a_game_owns_another_users_directory() {
    let machine = Machine::new();
    let is_root = std::os::unix::fs::chown(&machine.folder, Some(65534), None).is_ok()
        && rustix::process::geteuid().is_root();
    for role in [Role::Visitor, Role::Service] {
        let refusal = machine.try_open(role).err().map(|error| error.kind());
        assert_eq!(refusal, is_root.then_some(ErrorKind::InvalidInput));
    }
    assert!(machine.try_open(Role::Any).is_ok());
}
