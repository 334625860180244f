//! Which paths never leave the server. They are saved with the store, so that a server that is
//! older than a path hides it too.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::Players;
use crate::error::{Error, Result};
use crate::record::{Address, Reserved};
use crate::store::requests::{Class, Client, Storage, Ticket};
use crate::store::{Pending, Vault};
use crate::value::Path;
use crate::value::hidden::Hidden;

/// Each change of a player is matched against all of them.
const MAX_PATHS: usize = 1000;
const MAX_PATH_BYTES: usize = 1024;
const SYNC_EVERY: Duration = Duration::from_secs(1);

type Paths = BTreeSet<String>;

/// One store's private paths. All its `Players` in a vault share them.
pub(super) struct Privacy {
    address: Address,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those that this server has declared or marked.
    own: Paths,
    /// Those and all that it has found saved.
    known: Paths,
    hidden: Arc<Hidden>,
    /// Until a load or a path comes, there is nothing to keep in sync.
    is_in_use: bool,
    has_been_read: bool,
}

impl Players {
    /// Keeps `path` from every player's client, as [`PlayersBuilder::private`](super::PlayersBuilder::private)
    /// does. It holds in this vault at once. The `Pending` is that of
    /// [`save_private_paths`](Self::save_private_paths).
    pub fn mark_private(&self, path: impl AsRef<str>) -> Pending<()> {
        match self.roster.rules.privacy.add(&[path]) {
            Ok(()) => self.save_private_paths(),
            Err(error) => Pending::failed(error),
        }
    }

    /// Succeeds once the paths that this vault has declared or marked are saved. Every later load on any
    /// server hides them, so wait for this before you store a secret there. Sessions that are live on
    /// other servers follow within a second, if they can reach storage.
    ///
    /// The paths are saved without this call too, and are tried again every second after a failure.
    pub fn save_private_paths(&self) -> Pending<()> {
        self.change_saved_paths(None)
    }

    /// Undoes a declaration or a mark, in this vault and in the store. Other servers go on hiding the
    /// path until they restart, and one that has declared or marked it saves it again.
    pub fn mark_public(&self, path: impl AsRef<str>) -> Pending<()> {
        let path = Path::from(path.as_ref()).to_string();
        self.roster.rules.privacy.state.lock().own.remove(&path);
        self.change_saved_paths(Some(path))
    }

    fn change_saved_paths(&self, withdrawn: Option<String>) -> Pending<()> {
        let privacy = self.roster.rules.privacy.clone();
        let keys = [privacy.address.clone()].into();
        self.roster.client.request(keys, Class::Normal, |turn| async move {
            privacy.sync(&turn, withdrawn.as_deref()).await
        })
    }
}

/// Brings other servers' paths to live sessions, and saves those whose request has failed.
async fn keep_in_sync(privacy: Weak<Privacy>, client: Arc<Client>, mut due: Duration) {
    loop {
        client.host.clock.sleep_until(due).await;
        due = client.host.clock.after(SYNC_EVERY);
        let Some(privacy) = privacy.upgrade() else { return };
        if !privacy.state.lock().is_in_use {
            continue;
        }
        // In the key's turn, so that it cannot bring back a path that is being withdrawn.
        let sync = async {
            let ticket = Ticket::take(&client, [privacy.address.clone()].into(), Class::Upkeep)?;
            privacy.sync(&*ticket.turn().await?, None).await
        };
        if let Err(error) = sync.await {
            tracing::debug!(%error, "the private paths were not brought up to date");
        }
    }
}

impl Privacy {
    pub(super) fn of(vault: &Vault, store: &str) -> Arc<Self> {
        vault.shared().get_or(store, || {
            let (client, address) = (vault.client(), Reserved::PrivatePaths.address(store));
            let privacy = Arc::new(Self { address, state: Mutex::default() });
            let due = client.host.clock.after(SYNC_EVERY);
            let task = keep_in_sync(Arc::downgrade(&privacy), client.clone(), due);
            client.executor.spawn_background(task);
            privacy
        })
    }

    /// It is another `Arc` whenever the paths have changed.
    pub(super) fn hidden(&self) -> Arc<Hidden> {
        self.state.lock().hidden.clone()
    }

    /// Adds all of `paths` or none.
    pub(super) fn add(&self, paths: &[impl AsRef<str>]) -> Result<()> {
        let is_long = paths.iter().any(|path| path.as_ref().len() > MAX_PATH_BYTES);
        let paths: Paths = paths.iter().map(|path| Path::from(path.as_ref()).to_string()).collect();
        let mut state = self.state.lock();
        let added = paths.difference(&state.known).count();
        if is_long || (added > 0 && state.known.len() + added > MAX_PATHS) {
            return Err(Error::invalid(format_args!(
                "a store has at most {MAX_PATHS} private paths, of {MAX_PATH_BYTES} bytes each"
            )));
        }
        state.know(|known| known.extend(paths.iter().cloned()))?;
        state.is_in_use |= !paths.is_empty();
        state.own.extend(paths);
        Ok(())
    }

    /// For a server whose first load has failed. It tries once, as storage may be the reason.
    pub(super) async fn learn_for_default_data(&self, client: &Arc<Client>) {
        if !self.state.lock().has_been_read {
            let _ = self.sync(&Storage::new(client.clone(), Class::Upkeep), None).await;
        }
    }

    /// Saves this server's paths and learns the others', but for `withdrawn`.
    pub(super) async fn sync(&self, storage: &Storage, withdrawn: Option<&str>) -> Result<()> {
        self.state.lock().is_in_use = true;
        let merge = |saved: &mut Paths| {
            *saved = self.state.lock().merge(saved, withdrawn)?;
            Ok(())
        };
        storage.change_list(&self.address, "private paths", merge).await
    }
}

impl State {
    /// Returns what should be saved.
    fn merge(&mut self, saved: &Paths, withdrawn: Option<&str>) -> Result<Paths> {
        // It may have been marked again since.
        let withdrawn = withdrawn.filter(|path| !self.own.contains(*path));
        self.has_been_read = true;
        let stays = |path: &String| Some(path.as_str()) != withdrawn;
        if withdrawn.is_some() || !saved.is_subset(&self.known) {
            self.know(|known| {
                known.extend(saved.iter().cloned());
                known.retain(stays);
            })?;
        }
        Ok(saved.union(&self.own).filter(|path| stays(path)).cloned().collect())
    }

    fn know(&mut self, change: impl FnOnce(&mut Paths)) -> Result<()> {
        let mut known = self.known.clone();
        change(&mut known);
        if known != self.known {
            self.hidden = Hidden::new(known.iter().map(String::as_str))?.into();
            self.known = known;
        }
        Ok(())
    }
}
