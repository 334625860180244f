//! Seeded writes of every kind.

use fastrand::Rng;
use uuid::Uuid;

use super::model::Model;
use super::rig::Opened;
use crate::backend::conformance::driver::key;
pub(super) use crate::backend::conformance::driver::{pin, set_policy};
use crate::backend::{Content, Lifetime, Mutation, NewVersion, Write};
use crate::delta::compare;
use crate::record::{Annotations, Cause, LeaseId, Lock, LockChange, LockId, Reserved};
use crate::value::Document;

/// A write to record `number`, or to the plain entry that goes with it.
pub(super) fn any_write(number: u8, model: &mut Model, vault: &Opened, rng: &mut Rng) -> Write {
    let name = format!("k{number}");
    let record = model.record(&key(&name));
    let old = record.current();
    let content = match rng.u8(..20) {
        0..3 => return entry_write(&name, rng),
        3 => None,
        4 => Some(Content::Tombstone),
        _ => Some(next_content(old, rng)),
    };
    let id = Uuid::from_u128(rng.u128(..));
    let lock = match rng.u8(..8) {
        0 => LockChange::Set(
            Lock { id: LockId(id), holder: "a".into(), lease: LeaseId(id), deadline: None }.into(),
        ),
        1 => LockChange::Clear,
        _ if content.is_none() => LockChange::Clear,
        _ => LockChange::Keep,
    };
    let annotations =
        Annotations::caused_by(if rng.bool() { Cause::Autosave } else { Cause::Write });
    let version = content.map(|content| NewVersion { content, annotations }.into());
    Write::entry(key(&name), Some(vault.state(&name).revision), Mutation::Record { lock, version })
}

fn entry_write(name: &str, rng: &mut Rng) -> Write {
    let value = rng.u64(..).to_string().into();
    let mutation = match rng.u8(..4) {
        0 => Mutation::DeleteEntry,
        _ => Mutation::PutEntry { value, lifetime: Lifetime::Forever },
    };
    Write::entry(Reserved::Receipts.address(name), None, mutation)
}

/// Mostly a small change, so that there are deltas.
fn next_content(old: Option<&Document>, rng: &mut Rng) -> Content {
    let mut numbers: Vec<u32> = match old.filter(|_| rng.u8(..10) > 0) {
        Some(old) => old.decode().unwrap(),
        None => (0..[1, 30, 30, 90][rng.usize(..4)]).map(|_| rng.u32(..)).collect(),
    };
    let changed = rng.usize(..numbers.len());
    numbers[changed] = rng.u32(..);
    let new = Document::encode(&numbers).unwrap();
    let splices =
        old.filter(|_| rng.bool()).and_then(|old| compare(old.as_msgpack(), new.as_msgpack(), 999));
    splices.map_or(Content::Full(new), Content::Splices)
}
