//! Checks a commit's conditions and encodes its records.
//!
//! This runs on the caller's thread, while the writer is syncing the group before.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use smallvec::SmallVec;

use super::Engine;
use super::format::encode;
use super::head::{Head, Latest, RecordHead};
use super::log::Purpose;
use super::logged::{Change, Expiry, Logged, LoggedVersion};
use super::versions::{Newest, Reader};
use crate::backend::commit::{KeyState, check_commit_size};
use crate::backend::history::{Encoded, next_version};
use crate::backend::{Applied, Commit, Lifetime, Mutation, NewVersion, Verdict, Write};
use crate::error::Result;
use crate::host::Time;
use crate::record::{Address, LockChange, PinChange, Pins, Reserved, Revision};
use crate::value::Document;

/// Keeps every offset in a segment within 32 bits.
const MAX_COMMIT_BYTES: usize = 1 << 30;

pub(super) enum Outcome {
    /// There is nothing to write.
    Decided(Verdict),
    ToWrite(Staged),
}

pub(super) struct Staged {
    pub(super) records: Vec<StagedRecord>,
    pub(super) bytes: usize,
    pub(super) applied: Applied,
}

impl Staged {
    pub(super) fn purpose(&self) -> Purpose {
        let frees_versions = |record: &StagedRecord| {
            matches!(record.logged.change, Change::Pin(PinChange::Unpin(_)))
                || record.logged.address.is_in(Reserved::Retention)
        };
        if self.records.iter().all(frees_versions) { Purpose::MakesRoom } else { Purpose::Ordinary }
    }
}

pub(super) struct StagedRecord {
    pub(super) logged: Logged,
    pub(super) meta: Vec<u8>,
    pub(super) body: Bytes,
    pub(super) old: Option<Head>,
    /// The new value, if it is at hand, for the cache.
    pub(super) value: Option<Document>,
}

/// The caller holds a claim on the commit's keys.
pub(super) fn stage(engine: &Engine, commit: &Commit) -> Result<Outcome> {
    if let Some(verdict) = engine.index.recall(commit) {
        return Ok(Outcome::Decided(verdict));
    }
    let now = engine.host.clock.now();
    engine.check_barriers(commit, now)?;
    let (reader, mut time) = (engine.versions.reader(), commit.origin.earliest(now));
    let mut heads = SmallVec::<[Option<Head>; 1]>::new();
    for write in &commit.writes {
        let head = engine.index.get(&write.address)?;
        let key = head.as_ref().and_then(|head| key_state(engine, &reader, &write.address, head));
        let Some(later) = write.admit(key, time) else {
            return Ok(Outcome::Decided(Verdict::Conflict));
        };
        time = later;
        heads.push(head);
    }

    let revision = Revision(engine.last_revision.fetch_add(1, Ordering::Relaxed) + 1);
    let applied = Applied { revision, time, versions: SmallVec::new() };
    let mut staged = Staged { records: Vec::with_capacity(heads.len()), bytes: 0, applied };
    for (write, old) in commit.writes.iter().zip(heads) {
        let (change, body, value) = match &write.mutation {
            Mutation::Record { lock: LockChange::Keep, version: None } => continue,
            Mutation::Record { lock, version: None } => {
                (Change::Record { lock: lock.clone(), version: None }, Bytes::new(), None)
            }
            Mutation::Record { lock, version: Some(new) } => {
                let (version, body, value) =
                    logged_version(&reader, write, new, old.as_ref().and_then(Head::latest), time)?;
                staged.applied.versions.push(version.info.number);
                (Change::Record { lock: lock.clone(), version: Some(version) }, body, value)
            }
            Mutation::PutEntry { value, lifetime } => {
                let expiry = match lifetime {
                    Lifetime::Forever => Expiry::Never,
                    Lifetime::Lease(length) => Expiry::Lease(engine.host.clock.after(*length)),
                    Lifetime::Timed(length) => Expiry::At(engine.host.clock.now() + *length),
                };
                (Change::PutEntry { expiry }, value.clone(), None)
            }
            Mutation::DeleteEntry => (Change::DeleteEntry, Bytes::new(), None),
            Mutation::Pin(change) => {
                if !changes_pins(&reader, &write.address, old.as_ref(), *change)? {
                    continue;
                }
                if let PinChange::Pin(version) = change {
                    engine.late_pins.lock().insert((write.address.clone(), *version));
                }
                (Change::Pin(*change), Bytes::new(), None)
            }
        };
        let logged =
            Logged { address: write.address.clone(), commit: commit.id, revision, time, change };
        let mut meta = Vec::with_capacity(160);
        encode(&logged, &mut meta);
        staged.bytes += meta.len() + body.len();
        check_commit_size(staged.bytes, MAX_COMMIT_BYTES)?;
        staged.records.push(StagedRecord { logged, meta, body, old, value });
    }
    Ok(if staged.records.is_empty() {
        Outcome::Decided(Verdict::Applied(staged.applied))
    } else {
        Outcome::ToWrite(staged)
    })
}

fn key_state<'a>(
    engine: &Engine,
    reader: &Reader<'_>,
    address: &Address,
    head: &'a Head,
) -> Option<KeyState<'a>> {
    match head {
        Head::Record(RecordHead { revision, time, lock, .. }) => {
            Some(KeyState { revision: *revision, lock: lock.as_ref(), changed: *time })
        }
        Head::Entry(entry) if engine.is_live(reader, address, entry) => {
            Some(KeyState { revision: entry.revision, lock: None, changed: entry.time })
        }
        Head::Entry(_) => None,
    }
}

fn changes_pins(
    reader: &Reader<'_>,
    address: &Address,
    head: Option<&Head>,
    change: PinChange,
) -> Result<bool> {
    match head {
        Some(Head::Record(RecordHead { pins, latest: Some(latest), .. })) => {
            pins.are_changed_by(change, || reader.has_version(address, latest, change.version()))
        }
        _ => Pins::default().are_changed_by(change, || Ok(false)),
    }
}

fn logged_version(
    reader: &Reader<'_>,
    write: &Write,
    new: &NewVersion,
    latest: Option<&Latest>,
    time: Time,
) -> Result<(Box<LoggedVersion>, Bytes, Option<Document>)> {
    let newest = latest.map(|latest| Newest { reader, address: &write.address, latest });
    let (info, Encoded { form, body, value }) = next_version(write, new, newest, time)?;
    let version = LoggedVersion {
        info,
        form,
        previous: latest.map(|latest| latest.top.location),
        jump: latest.and_then(Latest::next_jump),
    };
    Ok((Box::new(version), body, value))
}
