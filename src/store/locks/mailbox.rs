//! How others reach a lock's holder. Each lease has a mailbox of plain entries, which its vault
//! watches and empties.
//!
//! A letter is only a hint. What it asks for is safe to do twice, or never.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{heard, live_lock};
use crate::backend::{
    Direction, Fetch, Lifetime, Mutation, STEP, Scan, Span, Step, Watched, Write,
};
use crate::error::{Error, Result};
use crate::record::{Address, LeaseId, LockId, Part, Pattern, Reserved};
use crate::store::requests::{Class, Client, Storage, first_of};

/// In case a notification is lost.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(10 * 60);
const LETTERS_AT_ONCE: usize = 1024;

/// In MessagePack with named fields, this is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Letter {
    /// Save and let go, for the server with this name.
    Release { lock: LockId, to: String },
    /// There is something new for the key, outside its value.
    Look,
}

/// Something that holds locks, and can act on a letter about one. It must not block.
pub(crate) trait Recipient: Send + Sync {
    fn receive(&self, about: &Address, letter: &Letter);
}

#[derive(Default)]
pub(crate) struct Mailbox(Mutex<Vec<Weak<dyn Recipient>>>);

impl Mailbox {
    pub(crate) fn add(&self, recipient: Weak<dyn Recipient>) {
        let mut recipients = self.0.lock();
        recipients.retain(|known| known.strong_count() > 0);
        recipients.push(recipient);
    }

    fn hand_out(&self, about: &Address, letter: &Letter) {
        let recipients: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        recipients.iter().for_each(|recipient| recipient.receive(about, letter));
    }
}

/// Tells whoever holds the key, if anyone does, that there is something new for it.
pub(crate) async fn alert_holder(storage: &Storage, address: &Address) -> Result<()> {
    let state = storage.read(address, Fetch::InfoOnly).await?;
    match live_lock(storage, &state).await? {
        Some(lock) => send(storage, lock.lease, address, &Letter::Look).await,
        None => Ok(()),
    }
}

/// A second letter of one kind about a key replaces the first.
pub(super) async fn send(
    storage: &Storage,
    to: LeaseId,
    about: &Address,
    letter: &Letter,
) -> Result<()> {
    if to == storage.client.lease.id {
        storage.client.mailbox.hand_out(about, letter);
        return Ok(());
    }
    let kind = match letter {
        Letter::Release { .. } => 'r',
        Letter::Look => 'l',
    };
    let value = rmp_serde::to_vec_named(letter).map_err(Error::invalid)?.into();
    let address = to.letter(&format!("{kind}{}", about.as_str()));
    let put = Mutation::PutEntry { value, lifetime: Lifetime::Forever };
    storage.commit(vec![Write::entry(address, None, put)]).await.map(drop)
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
        if let (Some(about), Ok(letter)) =
            (address.key().get(1..), rmp_serde::from_slice(&entry.value))
        {
            client.mailbox.hand_out(&Address::from_text(about), &letter);
        }
        // If one has been replaced meanwhile, they are all read again.
        deletions.push(Write::entry(address, Some(entry.revision), Mutation::DeleteEntry));
    }
    storage.commit(deletions).await.map(drop)
}

/// Deletes the letters of leases that have ended, which nobody would read.
pub(crate) async fn sweep_letters(storage: &Storage) -> Result<()> {
    let all = Address::store_prefix(Reserved::Mail.address("").store());
    let mut span = Span::of_prefix(all.as_str(), Direction::Forwards, STEP);
    loop {
        let Step { found, stopped_at } =
            storage.query(|backend| backend.list_entries(&span)).await?;
        for letters in found.chunk_by(|a, b| a.scope() == b.scope()) {
            if storage.read_entry(&Reserved::Leases.address(letters[0].scope())).await?.is_none() {
                let deletions = letters.iter().map(|letter| Write::lasting(letter.clone(), None));
                storage.commit(deletions.collect()).await?;
            }
        }
        let Some(last) = stopped_at else { return Ok(()) };
        span.skip_through(&last);
    }
}

/// The letters of any kind about `records`, to any lease.
pub(crate) fn letters_about(records: Pattern) -> Pattern {
    let to_anyone = Pattern::exactly(&Address::store_prefix(Reserved::Mail.address("").store()));
    to_anyone.then(Part::Name).then_text("\0").then(Part::Bytes(1)).then_all(records)
}
