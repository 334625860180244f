//! A request's place in its queues, first waiting and then running.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::{Class, Client, Keys, Rider, Storage, Update};
use crate::backend::Version;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;

/// A place in line.
pub(crate) struct Ticket {
    turn: Turn,
    started: Option<oneshot::Receiver<()>>,
}

/// The sole right, within this vault, to use some keys. The next request starts when it is dropped.
pub(crate) struct Turn {
    // Boxed, as each future that it passes through has room for a copy.
    place: Box<Place>,
}

struct Place {
    storage: Storage,
    id: u64,
    keys: Keys,
}

impl Ticket {
    pub(crate) fn take(client: &Arc<Client>, keys: Keys, class: Class) -> Result<Self> {
        Self::join(client, keys, class, None)
    }

    /// For an ordinary request on one key.
    pub(crate) fn for_key(client: &Arc<Client>, key: &Address) -> Result<Self> {
        Self::take(client, [key.clone()].into(), Class::Normal)
    }

    pub(in crate::store) fn take_as_rider(
        client: &Arc<Client>,
        key: Address,
        rider: Option<Rider>,
    ) -> Result<Self> {
        Self::join(client, [key].into(), Class::Normal, rider)
    }

    fn join(client: &Arc<Client>, keys: Keys, class: Class, rider: Option<Rider>) -> Result<Self> {
        if class == Class::Normal && client.is_closing() {
            return Err(Error::new(ErrorKind::Closed, "the vault has been shut down"));
        }
        let (id, started) = client.queues.join(&keys, class, rider)?;
        let place = Box::new(Place { storage: Storage::new(client.clone(), class), id, keys });
        Ok(Self { turn: Turn { place }, started })
    }

    /// The key's newest version, if nothing is ahead of this request and it is in memory. Waking the
    /// vault's thread for it would cost more than the read.
    pub(crate) fn latest_at_hand(&self, key: &Address) -> Option<Version> {
        let Client { backend, rate_limit, .. } = &*self.turn.client;
        (self.started.is_none() && rate_limit.is_none()).then(|| backend.latest_at_hand(key))?
    }

    pub(crate) async fn turn(self) -> Result<Turn> {
        self.turn.wait_for(self.started).await?;
        Ok(self.turn)
    }
}

impl Turn {
    async fn wait_for(&self, started: Option<oneshot::Receiver<()>>) -> Result<()> {
        let Some(started) = started else { return Ok(()) };
        started.await.map_err(|_| {
            self.name_keys(Error::new(
                ErrorKind::Skipped,
                "the request was skipped for a later one",
            ))
        })
    }

    pub(in crate::store) fn take_riders(&self, most: usize) -> Vec<Box<dyn Update>> {
        self.place
            .keys
            .first()
            .map_or_else(Vec::new, |key| self.client.queues.take_riders(key, most))
    }

    /// Lets later requests run during `pause`, and then queues again behind them.
    pub(crate) async fn step_aside(&mut self, pause: impl Future<Output = ()>) -> Result<()> {
        self.client.queues.leave(self.place.id, &self.place.keys);
        pause.await;
        let started;
        (self.place.id, started) =
            self.client.queues.join(&self.place.keys, Class::Essential, None)?;
        self.wait_for(started).await
    }

    /// Says in `error` which keys the request was for.
    pub(crate) fn name_keys(&self, error: Error) -> Error {
        match &self.place.keys[..] {
            [] => error,
            [key] => error.about(key),
            [key, others @ ..] => error.about(format_args!("{key} and {} more", others.len())),
        }
    }
}

impl Deref for Turn {
    type Target = Storage;

    fn deref(&self) -> &Storage {
        &self.place.storage
    }
}

impl DerefMut for Turn {
    fn deref_mut(&mut self) -> &mut Storage {
        &mut self.place.storage
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.client.queues.leave(self.place.id, &self.place.keys);
    }
}
