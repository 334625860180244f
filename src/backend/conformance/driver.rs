//! Blocking shorthand for the backend's calls.

use std::cell::Cell;
use std::sync::Arc;

use pollster::block_on;
use uuid::Uuid;

use crate::backend::{
    Applied, Backend, Commit, CommitId, Content, Fetch, Lifetime, Mutation, NewVersion, Pace,
    RecordState, Verdict, Write,
};
use crate::error::Result;
use crate::host::ManualClock;
use crate::record::{
    Address, Annotations, At, Cause, GLOBAL_SCOPE, LockChange, LockCondition, Origin, PinChange,
    Retention,
};
use crate::value::Document;

pub(crate) struct Driver {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) clock: ManualClock,
    client: Uuid,
    sequence: Cell<u64>,
}

pub(crate) fn key(name: &str) -> Address {
    Address::new("Store", GLOBAL_SCOPE, name)
}

/// Large enough to be stored as a delta against another `n`.
pub(crate) fn value(n: u64) -> Document {
    Document::encode(&((0..100).map(|i| i * 7919).collect::<Vec<u32>>(), n)).unwrap()
}

pub(crate) fn write(name: &str, lock: LockChange, content: Option<Content>) -> Write {
    let version = content.map(|content| {
        NewVersion { content, annotations: Annotations::caused_by(Cause::Write) }.into()
    });
    Write {
        address: key(name),
        revision: None,
        lock: LockCondition::Any,
        mutation: Mutation::Record { lock, version },
    }
}

pub(crate) fn set(name: &str, n: u64) -> Write {
    write(name, LockChange::Keep, Some(Content::Full(value(n))))
}

pub(crate) fn set_policy(policy: &Retention) -> Write {
    let put =
        Mutation::PutEntry { value: policy.encode().unwrap().into(), lifetime: Lifetime::Forever };
    Write::entry(Retention::address("Store"), None, put)
}

pub(crate) fn pin(address: Address, change: PinChange) -> Write {
    Write::entry(address, None, Mutation::Pin(change))
}

impl Driver {
    pub(crate) fn new(backend: Arc<dyn Backend>, clock: ManualClock) -> Self {
        Self::with_id(backend, clock, Uuid::new_v4())
    }

    pub(crate) fn with_id(backend: Arc<dyn Backend>, clock: ManualClock, client: Uuid) -> Self {
        Self { backend, clock, client, sequence: Cell::new(0) }
    }

    /// The next commit on `lane`.
    pub(crate) fn prepare(&self, lane: u32, writes: impl Into<Vec<Write>>) -> Commit {
        self.sequence.update(|sequence| sequence + 1);
        let id = CommitId { client: self.client, lane, sequence: self.sequence.get() };
        let origin = Origin::Request(self.clock.now());
        Commit { id, in_doubt_since: None, writes: writes.into(), pace: Pace::Prompt, origin }
    }

    pub(crate) fn send(&self, commit: &Commit) -> Result<Verdict> {
        block_on(self.backend.commit(commit))
    }

    pub(crate) fn try_commit(&self, writes: impl Into<Vec<Write>>) -> Result<Verdict> {
        self.send(&self.prepare(0, writes))
    }

    #[track_caller]
    pub(crate) fn commit(&self, writes: impl Into<Vec<Write>>) -> Applied {
        match self.try_commit(writes).unwrap() {
            Verdict::Applied(applied) => applied,
            other => panic!("the commit came to {other:?}"),
        }
    }

    pub(crate) fn state(&self, name: &str) -> RecordState {
        block_on(self.backend.read(&key(name), Fetch::WithValue)).unwrap()
    }

    pub(crate) fn try_get(&self, name: &str, at: At) -> Result<Option<Document>> {
        Ok(block_on(self.backend.read_version(&key(name), at))?.and_then(|version| version.value))
    }

    #[track_caller]
    pub(crate) fn get(&self, name: &str, at: At) -> Option<Document> {
        self.try_get(name, at).unwrap()
    }
}
