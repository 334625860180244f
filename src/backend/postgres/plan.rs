//! Works out what a commit does to keys in a given state. It touches no storage.

use std::cell::Cell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::head::{Head, Key, Latest, RecordHead};
use super::rows::{Described, UsageRow, VersionRow, check_fits_an_index};
use crate::backend::commit::{KeyState, check_commit_size};
use crate::backend::history::{Chain, Current, Encoded, next_version};
use crate::backend::{Applied, Commit, Lifetime, Mutation, NewVersion, Write};
use crate::error::Result;
use crate::host::Time;
use crate::record::{LockChange, Reserved, Revision, VersionInfo};
use crate::value::Document;

/// PostgreSQL takes no statement of a gigabyte.
const MAX_COMMIT_BYTES: usize = 512 << 20;

/// What is known of one of a commit's keys.
pub(super) struct Seen {
    pub(super) key: Arc<Key>,
    /// That of its newest version, if it is at hand.
    pub(super) value: Option<Result<Option<Document>>>,
    /// Whether it has the version that the write pins or unpins.
    pub(super) has_version: bool,
}

pub(super) enum Plan {
    Apply(Planned),
    Conflict,
    /// A value that is not at hand is needed.
    LacksValue,
}

pub(super) struct Planned {
    pub(super) applied: Applied,
    /// One for each write.
    pub(super) keys: Vec<PlannedKey>,
    pub(super) bytes: usize,
}

#[derive(Default)]
pub(super) struct PlannedKey {
    /// The stamp that the plan rests on.
    pub(super) seen: i64,
    /// `None` if the write only checks the key.
    pub(super) new: Option<Arc<Key>>,
    pub(super) version: Option<(VersionRow, UsageRow)>,
    pub(super) value: Option<Document>,
    pub(super) wakes_watchers: bool,
}

struct Planner {
    applied: Applied,
    /// The new stamp of each key that changes.
    stamp: i64,
    now: Time,
    lacks_value: Cell<bool>,
}

struct Newest<'a> {
    latest: &'a Latest,
    seen: &'a Seen,
    lacks_value: &'a Cell<bool>,
}

impl Current for Newest<'_> {
    fn info(&self) -> &VersionInfo {
        &self.latest.info
    }

    fn chain(&self) -> Option<Chain> {
        Some(self.latest.chain)
    }

    fn value(&self) -> Result<Option<Document>> {
        self.lacks_value.update(|lacks| lacks || self.seen.value.is_none());
        self.seen.value.clone().unwrap_or(Ok(None))
    }
}

/// `seen` has one item for each write, and `token` has never been used.
pub(super) fn plan(commit: &Commit, seen: &[Seen], now: Time, token: i64) -> Result<Plan> {
    let mut time = commit.origin.earliest(now);
    for (write, Seen { key, .. }) in commit.writes.iter().zip(seen) {
        check_fits_an_index(&write.address)?;
        let Some(later) = write.admit(key_state(key, now), time) else { return Ok(Plan::Conflict) };
        time = later;
    }

    let applied =
        Applied { revision: Revision(token.unsigned_abs()), time, versions: SmallVec::new() };
    let mut planner = Planner { applied, stamp: token, now, lacks_value: Cell::new(false) };
    let keys: Result<Vec<_>> =
        commit.writes.iter().zip(seen).map(|(write, seen)| planner.key(write, seen)).collect();
    if planner.lacks_value.get() {
        return Ok(Plan::LacksValue);
    }
    let keys = keys?;
    let bytes = keys.iter().map(PlannedKey::bytes).sum();
    check_commit_size(bytes, MAX_COMMIT_BYTES)?;
    Ok(Plan::Apply(Planned { applied: planner.applied, keys, bytes }))
}

fn key_state(key: &Key, now: Time) -> Option<KeyState<'_>> {
    if let Some(RecordHead { revision, time, lock, .. }) = key.record() {
        return Some(KeyState { revision: *revision, lock: lock.as_ref(), changed: *time });
    }
    key.entry(now).map(|entry| KeyState {
        revision: entry.revision,
        lock: None,
        changed: entry.time,
    })
}

impl Planner {
    fn key(&mut self, write: &Write, seen: &Seen) -> Result<PlannedKey> {
        let (old, Applied { revision, time, .. }) = (&*seen.key, self.applied.clone());
        let mut planned = PlannedKey { seen: old.stamp, ..PlannedKey::default() };
        let mut tended = if old.head.is_some() { old.tended } else { self.stamp };
        let head = match &write.mutation {
            Mutation::Record { lock: LockChange::Keep, version: None } => return Ok(planned),
            Mutation::Record { lock, version } => {
                let mut record =
                    RecordHead { revision, time, ..old.record().cloned().unwrap_or_default() };
                planned.wakes_watchers = record.lock.is_some() && *lock == LockChange::Clear;
                lock.apply(&mut record.lock);
                if let Some(new) = version {
                    record.latest = Some(self.version(write, new, seen, &mut planned)?);
                }
                (record.lock.is_some() || record.latest.is_some())
                    .then(|| Head::Record(record.into()))
            }
            Mutation::PutEntry { value, lifetime } => {
                planned.wakes_watchers = write.address.is_in(Reserved::Mail);
                let lapses = match lifetime {
                    Lifetime::Forever => None,
                    Lifetime::Lease(length) | Lifetime::Timed(length) => Some(self.now + *length),
                };
                Some(Head::Entry { revision, time, lapses, value: value.clone() })
            }
            Mutation::DeleteEntry => None,
            Mutation::Pin(change) => {
                let mut record = old.record().cloned().unwrap_or_default();
                if !record.pins.are_changed_by(*change, || Ok(seen.has_version))? {
                    return Ok(planned);
                }
                record.pins.apply(*change);
                tended = self.stamp;
                Some(Head::Record(record.into()))
            }
        };
        let new = |head| Key { stamp: self.stamp, tended, head: Some(head), expired: old.expired };
        planned.new = Some(Arc::new(head.map(new).unwrap_or_default()));
        Ok(planned)
    }

    fn version(
        &mut self,
        write: &Write,
        new: &NewVersion,
        seen: &Seen,
        planned: &mut PlannedKey,
    ) -> Result<Latest> {
        let old = seen.key.latest();
        let newest = old.map(|latest| Newest { latest, seen, lacks_value: &self.lacks_value });
        let (info, Encoded { form, body, value }) =
            next_version(write, new, newest, self.applied.time)?;
        self.applied.versions.push(info.number);
        let since = old.map_or(info.time, |old| old.since);
        let chain = old.map(|old| old.chain).unwrap_or_default().after(form, body.len() as u64);
        let usage = UsageRow::change(&write.address, old.map(|old| &old.info), &info, since);
        let described = Described::new(info, None, form, &body);
        (planned.version, planned.value) =
            (Some((described.row(&write.address, body), usage)), value);
        Ok(Latest { info: described.info, chain, since })
    }
}

impl PlannedKey {
    /// Roughly what it adds to a statement.
    fn bytes(&self) -> usize {
        const BOOKKEEPING: usize = 512;
        let in_head = match self.new.as_deref() {
            Some(Key { head: Some(Head::Entry { value, .. }), .. }) => value.len(),
            key => key.and_then(Key::latest).map_or(0, |latest| 2 * latest.info.metadata.len()),
        };
        BOOKKEEPING + in_head + self.version.as_ref().map_or(0, |(row, _)| row.body.len())
    }
}
