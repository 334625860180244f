//! Which paths never leave the server. They are saved with the store, so that a server that is
//! older than a path hides it too.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Players;

use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Reserved};
use crate::store::Pending;
use crate::store::requests::{Class, Storage};
use crate::value::Path;
use crate::value::hidden::Hidden;

/// Each change of a player is matched against all of them.
const MAX_PATHS: usize = 1000;
const MAX_PATH_BYTES: usize = 1024;

type Paths = BTreeSet<String>;

#[derive(Default)]
pub(super) struct Privacy(Mutex<State>);

#[derive(Default)]
struct State {
    /// Those that this server has declared or marked.
    own: Paths,
    /// Those and all that it has found saved.
    known: Paths,
    hidden: Arc<Hidden>,
    has_been_read: bool,
}

impl Players {
    /// Keeps `path` from every player's client, as [`PlayersBuilder::private`](super::PlayersBuilder::private)
    /// does. It holds on this server at once, and the `Pending` succeeds when it is saved. Wait for that
    /// before you put a secret there. Another server learns of it at its next load of any player.
    pub fn mark_private(&self, path: impl AsRef<str>) -> Pending<()> {
        match self.roster.rules.privacy.add(path.as_ref()) {
            Ok(()) => self.change_saved_paths(None),
            Err(error) => Pending::failed(error),
        }
    }

    /// Undoes a declaration or a mark, here and in the store. Other servers go on hiding the path
    /// until they restart, and one that still declares it saves it again.
    pub fn mark_public(&self, path: impl AsRef<str>) -> Pending<()> {
        let path = Path::from(path.as_ref()).to_string();
        self.roster.rules.privacy.0.lock().own.remove(&path);
        self.change_saved_paths(Some(path))
    }

    fn change_saved_paths(&self, withdrawn: Option<String>) -> Pending<()> {
        let roster = self.roster.clone();
        let keys = [address(&roster.store)].into();
        self.roster.client.request(keys, Class::Normal, |turn| async move {
            roster.rules.privacy.sync(&turn, &roster.store, withdrawn.as_deref()).await
        })
    }
}

fn address(store: &str) -> Address {
    Reserved::PrivatePaths.address(store)
}

impl Privacy {
    /// It is another `Arc` whenever the paths have changed.
    pub(super) fn hidden(&self) -> Arc<Hidden> {
        self.0.lock().hidden.clone()
    }

    pub(super) fn has_been_read(&self) -> bool {
        self.0.lock().has_been_read
    }

    pub(super) fn add(&self, path: &str) -> Result<()> {
        let mut state = self.0.lock();
        if path.len() > MAX_PATH_BYTES || state.known.len() >= MAX_PATHS {
            return Err(Error::invalid(format_args!(
                "a store has at most {MAX_PATHS} private paths, of {MAX_PATH_BYTES} bytes each"
            )));
        }
        let path = Path::from(path).to_string();
        state.know(|known| known.extend([path.clone()]))?;
        state.own.insert(path);
        Ok(())
    }

    /// Saves this server's paths and learns the others', but for `withdrawn`.
    pub(super) async fn sync(
        &self,
        storage: &Storage,
        store: &str,
        withdrawn: Option<&str>,
    ) -> Result<()> {
        let damaged = |error| {
            Error::new(
                ErrorKind::Corrupt,
                format_args!("the list of private paths is damaged: {error}"),
            )
        };

        storage
            .rewrite_entry(&address(store), |saved| {
                let saved =
                    saved.map_or(Ok(Paths::new()), rmp_serde::from_slice).map_err(damaged)?;
                let wanted = self.0.lock().merge(&saved, withdrawn)?;
                Ok(((), Some(wanted).filter(|wanted| !wanted.is_empty())))
            })
            .await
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
