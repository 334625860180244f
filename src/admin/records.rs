//! Chooses the records of a job, and goes through them.

use std::sync::Arc;
use std::{fmt, iter};

use crate::backend::{Fetch, RecordState, Scan, Version};
use crate::error::{Error, Result};
use crate::host::Time;
use crate::record::{Address, AdminNote, Annotations, At, Cause, Selection};
use crate::store::requests::{Class, Client, Keys, Turn};
use crate::store::restore::find;
use crate::store::{Pending, Store, Vault};

const PAGE: usize = 1024;

/// The records that a job works on. Its changes carry the [note](Store::as_admin) of the store's handle.
#[derive(Clone)]
pub struct Records {
    client: Arc<Client>,
    pub(super) selection: Selection,
    note: Option<AdminNote>,
}

impl Records {
    /// Those of every store.
    pub fn of_vault(vault: &Vault, note: AdminNote) -> Result<Self> {
        note.check(&vault.client().limits)?;
        Ok(Self { note: Some(note), ..Self::all(vault) })
    }

    pub(super) fn all(vault: &Vault) -> Self {
        Self {
            client: vault.client().clone(),
            selection: Selection::Prefix(Address::lowest()),
            note: None,
        }
    }

    /// Those of `store`, in all its scopes.
    pub fn of_store(store: &Store) -> Self {
        Self::within(store, Selection::Prefix(Address::store_prefix(store.name())))
    }

    /// Those in the handle's scope whose keys start with `prefix`.
    pub fn of_prefix(store: &Store, prefix: &str) -> Self {
        Self::within(store, Selection::Prefix(Address::new(store.name(), store.scope(), prefix)))
    }

    /// A single one.
    pub fn of_key(store: &Store, key: &str) -> Result<Self> {
        Ok(Self::within(store, Selection::Key(store.address(key)?)))
    }

    fn within(store: &Store, selection: Selection) -> Self {
        Self { client: store.client().clone(), selection, note: store.note().cloned() }
    }

    /// How many of them hold a value.
    pub fn count(&self) -> Result<u64> {
        self.states().map(|listed| Ok(u64::from(listed?.1.has_value()))).sum()
    }

    pub(super) fn client(&self) -> &Arc<Client> {
        &self.client
    }

    pub(super) fn now(&self) -> Time {
        self.client.backend.now()
    }

    pub(super) fn stamp(&self, cause: Cause) -> Annotations {
        let mut stamp =
            Annotations { admin: self.note.clone().map(Box::new), ..Annotations::caused_by(cause) };
        stamp.causes |= Cause::Admin;
        stamp
    }

    /// Starts `work` outside any key's queue, which a session in this vault may need in order to answer.
    pub(super) fn start<T: Send + 'static, Work: Future<Output = Result<T>> + Send>(
        &self,
        work: impl FnOnce(Turn) -> Work + Send + 'static,
    ) -> Pending<T> {
        self.client().request(Keys::new(), Class::Normal, work)
    }

    pub(super) fn state_of(&self, address: &Address) -> Pending<RecordState> {
        let address = address.clone();
        self.start(|turn| async move {
            turn.read(&address, Fetch::InfoOnly).await.map_err(|error| error.about(address))
        })
    }

    pub(super) fn version_of(&self, address: &Address, at: At) -> Pending<Version> {
        let address = address.clone();
        self.start(move |turn| async move {
            find(&turn, &address, at).await.map_err(|error| error.about(address))
        })
    }

    /// Each in order, without its value. An error ends it.
    pub(super) fn states(&self) -> impl Iterator<Item = Result<(Address, RecordState)>> {
        // The vault's own entries sort first, and a ledger can be long.
        let (mut after, mut is_over) = (Address::after_reserved(), false);
        let mut next_page = move || match &self.selection {
            _ if std::mem::replace(&mut is_over, true) => Ok(None),
            Selection::Key(key) => Ok(Some(vec![(key.clone(), self.state_of(key).wait()?)])),
            Selection::Prefix(prefix) => {
                let scan = Scan {
                    prefix: prefix.as_str().into(),
                    after: Some(after.as_str().into()),
                    limit: PAGE,
                };
                let page =
                    self.start(|turn| async move {
                        turn.query(|backend| backend.scan_records(&scan)).await
                    })
                    .wait()?;
                if let Some((last, _)) = page.get(PAGE - 1) {
                    (after, is_over) = (last.clone(), false);
                }
                Ok::<_, Error>(Some(page))
            }
        };
        iter::from_fn(move || next_page().transpose()).flat_map(super::pipeline::items)
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Records({})", self.selection)
    }
}
