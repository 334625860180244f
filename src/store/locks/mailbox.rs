//! How others reach a lock's holder. Each lease has a mailbox of plain entries, which its vault
//! watches and empties.
//!
//! A letter is only a hint. What it asks for is safe to do twice, or never.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::{Amendment, Answer, Envelope, heard};
use crate::backend::{Direction, Mutation, STEP, Scan, Span, Watched, Write};
use crate::error::{Error, Result};
use crate::host::Time;
use crate::record::{Address, LeaseId, LockId, Part, Pattern, Reserved};
use crate::store::requests::{Class, Client, Storage, Walk, first_of};

/// In case a notification is lost.
pub(super) const LOOK_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(10 * 60);
const LETTERS_AT_ONCE: usize = 1024;

/// In MessagePack with named fields, this is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Letter {
    /// Save and let go, for the server with this name. `joined` is `None` for an operator.
    Release {
        lock: LockId,
        to: String,
        joined: Option<Time>,
    },
    /// There is something new for the key, outside its value.
    Look,
    Amend(Envelope, Arc<Amendment>),
    /// To the amendment with this ticket.
    Answer(Uuid, Answer),
}

/// Something that holds locks, and can act on a letter about one. It must not block.
pub(crate) trait Recipient: Send + Sync {
    /// Returns whether it has a session on that key.
    fn receive(&self, about: &Address, letter: &Letter) -> bool;
}

#[derive(Default)]
pub(crate) struct Mailbox {
    recipients: Mutex<Vec<Weak<dyn Recipient>>>,
    awaited: Mutex<HashMap<Uuid, oneshot::Sender<Answer>>>,
}

/// An answer that has yet to come.
pub(super) struct Awaited<'a> {
    mailbox: &'a Mailbox,
    ticket: Uuid,
    answer: oneshot::Receiver<Answer>,
}

impl Mailbox {
    pub(crate) fn add(&self, recipient: Weak<dyn Recipient>) {
        let mut recipients = self.recipients.lock();
        recipients.retain(|known| known.strong_count() > 0);
        recipients.push(recipient);
    }

    pub(super) fn expect(&self, ticket: Uuid) -> Awaited<'_> {
        let (tell, answer) = oneshot::channel();
        self.awaited.lock().insert(ticket, tell);
        Awaited { mailbox: self, ticket, answer }
    }
}

impl Awaited<'_> {
    pub(super) async fn answer(&mut self) -> Option<Answer> {
        (&mut self.answer).await.ok()
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.mailbox.awaited.lock().remove(&self.ticket);
    }
}

impl Letter {
    /// The write that puts it in a lease's mailbox. Its key is a tag, a NUL and the address that it is
    /// about, so a letter replaces only one that says the same.
    pub(crate) fn to(&self, lease: LeaseId, about: &Address) -> Result<Write> {
        let tag = match self {
            Self::Release { joined, .. } => format!("r{}", joined.map_or(0, Time::unix_micros)),
            Self::Look => "l".into(),
            Self::Amend(Envelope { ticket, .. }, _) | Self::Answer(ticket, _) => ticket.to_string(),
        };
        let value = rmp_serde::to_vec_named(self).map_err(Error::invalid)?;
        Ok(Write::lasting(lease.letter(&format!("{tag}\0{}", about.as_str())), Some(value.into())))
    }

    /// Gives it to those in this vault whom it concerns.
    pub(crate) fn hand_out(&self, client: &Arc<Client>, about: &Address) {
        if let Self::Answer(ticket, answer) = self {
            let waiter = client.mailbox.awaited.lock().remove(ticket);
            return drop(waiter.map(|waiter| waiter.send(answer.clone())));
        }
        let recipients: Vec<_> =
            client.mailbox.recipients.lock().iter().filter_map(Weak::upgrade).collect();
        let takers = recipients.iter().filter(|recipient| recipient.receive(about, self)).count();
        if let (0, &Self::Amend(envelope, _)) = (takers, self) {
            let (storage, about) = (Storage::new(client.clone(), Class::Normal), about.clone());
            client.executor.spawn_background(async move {
                let _ = envelope.reply(&storage, &about, Answer::NoSession).await;
            });
        }
    }
}

pub(super) async fn send(
    storage: &Storage,
    to: LeaseId,
    about: &Address,
    letter: &Letter,
) -> Result<()> {
    if to == storage.client.lease.id {
        letter.hand_out(&storage.client, about);
        return Ok(());
    }
    storage.commit(vec![letter.to(to, about)?]).await.map(drop)
}

/// Runs for as long as the vault does.
pub(super) async fn keep_reading(client: Arc<Client>) {
    let (storage, host) = (Storage::new(client.clone(), Class::Upkeep), &client.host);
    let mail = Watched::Mail(client.lease.id);
    let mut sweep_due = host.clock.after(SWEEP_EVERY);
    loop {
        if host.clock.uptime() >= sweep_due {
            sweep_due = host.clock.after(SWEEP_EVERY);
            if let Err(error) = sweep_letters(&storage).await {
                tracing::debug!(%error, "letters to dead servers were not deleted");
            }
        }
        let due = host.clock.after(LOOK_EVERY / 2 + host.random.up_to(LOOK_EVERY));
        // A new watch starts with a look, which makes this a poll too.
        let mut has_mail = false;
        let watch = async {
            heard(&*client.backend, &mail).await;
            has_mail = true;
        };
        first_of(watch, host.clock.sleep_until(due)).await;
        if has_mail && let Err(error) = read(&storage).await {
            tracing::debug!(%error, "the mailbox was not emptied");
            host.clock.sleep_until(due).await;
        }
    }
}

async fn read(storage: &Storage) -> Result<()> {
    let client = &storage.client;
    let prefix = client.lease.id.letter("").as_str().into();
    let scan = Scan { prefix, after: None, limit: LETTERS_AT_ONCE };
    let letters = storage.query(|backend| backend.scan_entries(&scan)).await?;
    if letters.is_empty() {
        return Ok(());
    }
    let mut deletions = Vec::new();
    for (address, entry) in letters {
        // A newer server may know further kinds.
        if let (Some((_, about)), Ok(letter)) =
            (address.key().split_once('\0'), rmp_serde::from_slice::<Letter>(&entry.value))
        {
            letter.hand_out(client, &Address::from_text(about));
        }
        // If one has been replaced meanwhile, they are all read again.
        deletions.push(Write::entry(address, Some(entry.revision), Mutation::DeleteEntry));
    }
    storage.commit(deletions).await.map(drop)
}

/// Deletes the letters of leases that have ended, which nobody would read.
async fn sweep_letters(storage: &Storage) -> Result<()> {
    let all = Span::of_prefix(Reserved::Mail.prefix().as_str(), Direction::Forwards, STEP);
    let mut walk = Walk::through(all);
    while let Some(found) = walk.next(storage).await? {
        for letters in found.chunk_by(|a, b| a.scope() == b.scope()) {
            if storage.read_entry(&Reserved::Leases.address(letters[0].scope())).await?.is_none() {
                let deletions = letters.iter().map(|letter| Write::lasting(letter.clone(), None));
                storage.commit(deletions.collect()).await?;
            }
        }
    }
    Ok(())
}

/// The letters of any kind about `records`, to any lease.
pub(crate) fn letters_about(records: Pattern) -> Pattern {
    let to_anyone = Pattern::exactly(&Reserved::Mail.prefix());
    to_anyone.then(Part::Name).then_text("\0").then(Part::Name).then_text("\0").then_all(records)
}
