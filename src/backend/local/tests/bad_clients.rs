//! Clients that stall, die or send rubbish, beside one that goes on working.

use std::borrow::Cow::Owned;
use std::io::{Read, Write as _};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use uuid::Uuid;

use super::super::wire::{Hello, Request, decode};
use super::{Machine, Role};
use crate::backend::codec::to_bytes;
use crate::backend::conformance::driver::{Driver, key, set, value, write};
use crate::backend::{Content, Fetch, Lifetime, Mutation, Verdict, Write};
use crate::error::{ErrorKind, Result};
use crate::record::{At, LockChange};
use crate::value::Document;

/// A client that does just what the test says.
struct Raw(UnixStream);

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

fn request(request: Request<'_>) -> Vec<u8> {
    framed(&to_bytes(&(1u64, request)))
}

impl Raw {
    fn connect(machine: &Machine) -> Self {
        let stream = UnixStream::connect(machine.folder.path().join("playervault.sock")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        Self(stream)
    }

    fn greeted(machine: &Machine, client: u128, attempt: u64) -> Self {
        let mut raw = Self::connect(machine);
        raw.send(&framed(&to_bytes(&Hello::new(Uuid::from_u128(client), attempt))));
        assert_eq!(decode::<Result<()>>(&raw.receive().unwrap()).unwrap(), Ok(()));
        raw
    }

    /// The owner may hang up before it has read everything.
    fn send(&mut self, bytes: &[u8]) {
        let _ = self.0.write_all(bytes);
    }

    /// `None` once the owner has hung up.
    fn receive(&mut self) -> Option<Vec<u8>> {
        let mut len = [0; 4];
        if let Err(error) = self.0.read_exact(&mut len) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "the owner is silent");
            return None;
        }
        let mut frame = vec![0; u32::from_be_bytes(len) as usize];
        self.0.read_exact(&mut frame).ok().map(|()| frame)
    }
}

fn owner_and_client(machine: &Machine) -> [Driver; 2] {
    [Role::Any, Role::Client].map(|role| machine.open(role))
}

fn assert_both_work(vaults: &[Driver; 2], n: u64) {
    for vault in vaults {
        vault.commit([set("well", n)]);
        assert_eq!(vault.get("well", At::Latest), Some(value(n)));
    }
}

#[test]
fn only_the_owners_user_can_reach_the_socket() {
    let machine = Machine::new();
    let (owner, socket) = (machine.open(Role::Any), machine.folder.path().join("playervault.sock"));
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    drop(owner);
    let _sole = machine.open(Role::Sole);
    assert!(!socket.exists());
}

#[test]
fn rubbish_ends_only_its_own_connection() {
    let machine = Machine::new();
    let vaults = owner_and_client(&machine);
    let too_long = u32::MAX.to_be_bytes().to_vec();
    for (n, rubbish) in
        (0..).zip([b"GET / HTTP/1.1\r\n\r\n".to_vec(), too_long, framed(&[]), framed(&[0xff; 40])])
    {
        for mut raw in [Raw::connect(&machine), Raw::greeted(&machine, n.into(), 1)] {
            raw.send(&rubbish);
            assert_eq!(raw.receive(), None);
        }
        assert_both_work(&vaults, n);
    }
}

#[test]
fn no_garbled_request_harms_the_vault() {
    let machine = Machine::new();
    let (vaults, mut rng) = (owner_and_client(&machine), fastrand::Rng::with_seed(4));
    for n in 0..1000 {
        let commit = vaults[0].prepare(n + 1, [set("target", n.into())]);
        let mut bytes = request(Request::Commit(Owned(commit)));
        for _ in 0..rng.usize(1..4) {
            // Not the length, which would only make the owner wait, nor the kind of request.
            let place = rng.usize(6..bytes.len());
            bytes[place] = rng.u8(..);
        }
        let mut raw = Raw::greeted(&machine, n.into(), 1);
        raw.send(&bytes);
        raw.receive();
    }
    assert_both_work(&vaults, 1);
    assert!(pollster::block_on(vaults[1].backend.verify()).unwrap().is_sound());
}

#[test]
fn a_commit_that_would_break_the_engines_rules_is_refused() {
    let machine = Machine::new();
    let [_owner, client] = owner_and_client(&machine);
    client.commit([set("a", 1)]);
    let over_a_record = Write::entry(
        key("a"),
        None,
        Mutation::PutEntry { value: "x".into(), lifetime: Lifetime::Forever },
    );
    for writes in [vec![over_a_record], vec![set("a", 2), set("a", 3)]] {
        assert_eq!(client.try_commit(writes).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(client.state("a").latest.unwrap().info.number, 1);
}

#[test]
fn a_client_that_reads_no_replies_holds_up_nobody_and_is_not_read_without_end() {
    let machine = Machine::new();
    let vaults = owner_and_client(&machine);
    let large = Document::encode(&"x".repeat(1 << 20)).unwrap();
    vaults[0].commit([write("large", LockChange::Keep, Some(Content::Full(large)))]);
    let commit = |name| request(Request::Commit(Owned(vaults[0].prepare(7, [set(name, 1)]))));
    let reads = request(Request::Read(Owned(key("large")), Fetch::WithValue)).repeat(100);

    let mut stalled = Raw::greeted(&machine, 1, 1);
    stalled.send(&[commit("before"), reads, commit("after")].concat());
    super::eventually(|| vaults[0].get("before", At::Latest).is_some());
    (0..20).for_each(|n| assert_both_work(&vaults, n));
    assert_eq!(vaults[0].get("after", At::Latest), None);

    assert!((0..102).all(|_| stalled.receive().is_some()));
    assert_eq!(vaults[0].get("after", At::Latest), Some(value(1)));
}

#[test]
fn a_client_that_stops_in_the_middle_of_a_commit_changes_nothing() {
    let machine = Machine::new();
    let vaults = owner_and_client(&machine);
    let bytes = request(Request::Commit(Owned(vaults[0].prepare(1, [set("well", 9)]))));
    let mut raw = Raw::greeted(&machine, 1, 1);
    raw.send(&bytes[..bytes.len() - 1]);
    assert_both_work(&vaults, 1);
    drop(raw);
    assert_both_work(&vaults, 2);
    assert_eq!(vaults[0].state("well").latest.unwrap().info.number, 4);
}

#[test]
fn a_clients_new_connection_ends_its_old_one() {
    let machine = Machine::new();
    let vaults = owner_and_client(&machine);
    let commit = |n| request(Request::Commit(Owned(vaults[0].prepare(1, [set("a", n)]))));
    let (mut old, mut new) = (Raw::greeted(&machine, 1, 2), Raw::greeted(&machine, 1, 3));
    let mut late = Raw::greeted(&machine, 1, 1);
    for ended in [&mut old, &mut late] {
        ended.send(&commit(1));
        assert_eq!(ended.receive(), None);
    }
    new.send(&commit(2));
    let (_, verdict): (u64, Result<Verdict>) = decode(&new.receive().unwrap()).unwrap();
    assert!(matches!(verdict, Ok(Verdict::Applied(applied)) if applied.versions[..] == [1]));
}

#[test]
fn a_client_of_another_protocol_is_told_so() {
    let machine = Machine::new();
    let _owner = machine.open(Role::Any);
    let mut raw = Raw::connect(&machine);
    raw.send(&framed(&to_bytes(&(*b"PLRVSOCK", 99u32))));
    let refusal = decode::<Result<()>>(&raw.receive().unwrap()).unwrap().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Incompatible);
    assert!(refusal.to_string().contains("99"), "{refusal}");
}
