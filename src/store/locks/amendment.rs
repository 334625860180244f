//! An operator's edit of a key, as a letter to the session that holds it, and that session's answer.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Lease, Letter, heard, live_lock, mailbox};
use crate::backend::{Fetch, Watched};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Annotations, LeaseId, Lock, LockId};
use crate::store::requests::{Storage, first_of};
use crate::value::Document;
use crate::value::tree::Tree;

/// It applies only where all that it has read is still the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Amendment {
    /// That of the version which it was made for. `None` if there was no value, so that it never applies.
    pub(crate) schema: Option<u32>,
    pub(crate) read: BTreeMap<String, Option<Bytes>>,
    pub(crate) steps: Vec<(String, Step)>,
    /// Entries of the ledger to deliver again.
    pub(crate) redeliver: Vec<u64>,
    /// The session has just been saved for an earlier attempt.
    pub(crate) is_retry: bool,
    /// The causes, note and job of its version.
    pub(crate) stamp: Annotations,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Step {
    Set(Bytes),
    /// In an array, it moves the later elements up.
    Add(Bytes),
    Remove,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    /// It is durable, in this version or an earlier one.
    Saved(u64),
    Unchanged,
    /// Nothing was changed. Read the key again: the session has saved it, or has ended.
    Stale,
    /// The holder is no player's session.
    NoSession,
    Refused(Error),
}

/// Whom an amendment is for, and where its answer goes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) lock: LockId,
    pub(crate) ticket: Uuid,
    sender: LeaseId,
}

impl Amendment {
    pub(crate) fn fits(&self, tree: &mut Tree, schema: u32) -> bool {
        let is_same = |(path, then): (&String, &Option<Bytes>)| {
            let then = then.clone().map(Document::from_msgpack).transpose();
            tree.get(path).is_ok_and(|now| Ok(now) == then)
        };
        self.schema == Some(schema) && self.read.iter().all(is_same)
    }

    /// The caller rolls back after an error.
    pub(crate) fn apply(&self, tree: &mut Tree) -> Result<()> {
        self.steps.iter().try_for_each(|(path, step)| step.apply(tree, path))
    }

    /// Sends it to the holder of `lock`, and waits for as long as a dead holder's lease can last.
    pub(crate) async fn send(
        self,
        storage: &Storage,
        address: &Address,
        lock: &Lock,
    ) -> Result<Answer> {
        let (client, clock) = (&storage.client, &storage.client.host.clock);
        Lease::ensure(storage).await?;
        let envelope =
            Envelope { lock: lock.id, ticket: client.host.random.id(), sender: client.lease.id };
        let mut awaited = client.mailbox.expect(envelope.ticket);
        mailbox::send(storage, lock.lease, address, &Letter::Amend(envelope, self.into())).await?;
        let patience_ends = clock.after(client.lease.time_to_outlast());
        loop {
            let (mut answer, release) = (None, Watched::Release(address.clone(), lock.id));
            let look = first_of(
                clock.sleep_until(clock.after(mailbox::LOOK_EVERY)),
                heard(&*client.backend, &release),
            );
            first_of(async { answer = awaited.answer().await }, look).await;
            if let Some(answer) = answer {
                return Ok(answer);
            }
            let state = storage.read(address, Fetch::InfoOnly).await?;
            if live_lock(storage, &state).await?.is_none_or(|now| now.id != lock.id) {
                return Ok(Answer::Stale);
            }
            if clock.uptime() >= patience_ends || client.is_closing() {
                let message =
                    format_args!("{:?} has not answered, and may yet apply the edit", lock.holder);
                return Err(Error::new(ErrorKind::OutcomeUnknown, message));
            }
        }
    }
}

impl Step {
    pub(crate) fn apply(&self, tree: &mut Tree, path: &str) -> Result<()> {
        match self {
            Self::Set(value) => tree.set(path, &Document::from_msgpack(value.clone())?),
            Self::Add(value) => tree.add(path, &Document::from_msgpack(value.clone())?),
            Self::Remove => tree.remove(path).map(drop),
        }
    }
}

impl Envelope {
    pub(crate) async fn reply(
        &self,
        storage: &Storage,
        about: &Address,
        answer: Answer,
    ) -> Result<()> {
        mailbox::send(storage, self.sender, about, &Letter::Answer(self.ticket, answer)).await
    }
}
