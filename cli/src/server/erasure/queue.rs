//! The requests that have been acknowledged, by the id of their notification, and the work on them.
//!
//! A request counts as done before it leaves the queue, so a crash or a duplicate in between does no harm.
//! It holds the user's id, so in a directory it is finished only by the compaction after that.

use std::sync::Arc;
use std::time::Duration;

use playervault::admin::{self, Erasure};
use playervault::{AdminNote, Paging, Result, TemporaryStore, UserId, Vault};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::Backlog;
use crate::own_store::{FOR_GOOD, OwnStore};

/// So many share one pass over the vault.
const USERS_AT_ONCE: usize = 100;
/// For how long a duplicate is known as one.
const REMEMBERED_FOR: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// After a failure, and for requests that another `serve` took and did not finish.
const LOOK_EVERY: Duration = Duration::from_secs(30);

pub struct Queue {
    vault: Vault,
    pending: TemporaryStore,
    done: TemporaryStore,
    uncompacted: TemporaryStore,
    is_directory: bool,
    pub backlog: Arc<Backlog>,
    added: Notify,
}

impl Queue {
    pub fn new(vault: &Vault, is_directory: bool) -> Result<Self> {
        Ok(Self {
            vault: vault.clone(),
            pending: OwnStore::PendingErasures.in_vault(vault)?,
            done: OwnStore::DoneErasures.in_vault(vault)?,
            uncompacted: OwnStore::UncompactedErasures.in_vault(vault)?,
            is_directory,
            backlog: Arc::default(),
            added: Notify::new(),
        })
    }

    /// Returns once the request is durable, and `false` if it was known.
    pub async fn add(&self, id: &str, user: UserId) -> Result<bool> {
        // An id that cannot be erased would hold up all the others.
        drop(Erasure::of(&self.vault, [&user])?);
        if self.done.get::<bool>(id).await?.is_some() {
            return Ok(false);
        }
        let add = move |old: Option<UserId>| old.is_none().then(|| user.clone());
        let is_new = self.pending.update(id, FOR_GOOD, add).await?.is_some();
        self.backlog.add(id);
        self.added.notify_one();
        Ok(is_new)
    }

    pub async fn keep_working(self: Arc<Self>) {
        loop {
            let queue = self.clone();
            let outcome = spawn_blocking(move || queue.work_off()).await;
            if let Err(error) = outcome.map_err(anyhow::Error::from).and_then(|done| Ok(done?)) {
                tracing::error!(%error, "an erasure is not finished, and will be tried again");
                sleep(LOOK_EVERY).await;
            } else {
                let _ = timeout(LOOK_EVERY, self.added.notified()).await;
            }
        }
    }

    fn work_off(&self) -> Result<()> {
        loop {
            // In this order, so that an empty queue shows that all of the first have left it.
            let (uncompacted, pending) = (ids_in(&self.uncompacted)?, ids_in(&self.pending)?);
            self.backlog.replace(uncompacted.iter().chain(&pending));
            match pending.chunks(USERS_AT_ONCE).next() {
                Some(first) => self.erase(first)?,
                None if uncompacted.is_empty() => return Ok(()),
                None => self.compact(&uncompacted)?,
            }
        }
    }

    fn compact(&self, ids: &[String]) -> Result<()> {
        self.vault.compact().wait()?;
        ids.iter().try_for_each(|id| self.uncompacted.remove(id).wait())?;
        tracing::info!(requests = ids.len(), "the requests for erasure are out of the files");
        Ok(())
    }

    fn erase(&self, ids: &[String]) -> Result<()> {
        let mut users = Vec::new();
        for id in ids {
            if self.done.get::<bool>(id).wait()?.is_none() {
                users.extend(self.pending.get::<UserId>(id).wait()?);
            }
        }
        let note = AdminNote { actor: "erasure webhook".into(), reason: None };
        let erased = match users.is_empty() {
            true => None,
            false => Some(Erasure::of(&self.vault, &users)?.as_admin(note)?.run()?),
        };
        for id in ids {
            self.done.set(id, &true, REMEMBERED_FOR).wait()?;
            if self.is_directory {
                self.uncompacted.set(id, &true, FOR_GOOD).wait()?;
            }
            self.pending.remove(id).wait()?;
        }
        let Some(erased) = erased else { return Ok(()) };
        for key in erased.shared.iter().chain(&erased.lookalikes) {
            tracing::warn!("an erasure left {key}, which is shared or has no template");
        }
        tracing::info!(users = users.len(), keys = erased.keys.len(), "an erasure is done");
        Ok(())
    }
}

fn ids_in(store: &TemporaryStore) -> Result<Vec<String>> {
    let pages = admin::pages(Paging::default(), |page| store.list_keys("", page));
    Ok(pages.collect::<Result<Vec<_>>>()?.concat())
}
