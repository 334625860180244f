//! Opening and closing a vault.

mod builder;
mod lifecycle;
mod shared;
mod unsaved;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

pub use builder::VaultBuilder;
pub(super) use lifecycle::Running;
pub(crate) use lifecycle::{Ending, Participant, Report};
pub use unsaved::{ShutdownError, Unsaved};

use self::shared::Shared;
use super::Store;
use super::requests::{Client, Pending};
use crate::backend::Location;
use crate::error::Result;
use crate::host::Time;

/// An open vault. Clones are cheap and share everything.
///
/// It runs on threads of its own, so it works inside or outside an async runtime.
///
/// Dropping the last clone saves every session, and blocks for up to 30 seconds while it does. The
/// vault shuts down once each [`Store`] and [`Players`](crate::Players) is gone too. Call
/// [`shutdown`](Self::shutdown) to choose the deadline and to learn the outcome.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// let vault = playervault::Vault::open(&directory)?;
/// let guilds = vault.store("Guilds")?;
/// guilds.set("wolves", &["ada", "bob"]).wait()?;
/// assert_eq!(guilds.get::<Vec<String>>("wolves").wait()?.unwrap(), ["ada", "bob"]);
/// # Ok::<(), playervault::Error>(())
/// ```
#[derive(Clone)]
pub struct Vault(Arc<SaveOnDrop>);

/// A product handler may own a `Store`, and so outlive all that the game drops before it exits.
struct SaveOnDrop(Arc<Running>, Shared);

impl Drop for SaveOnDrop {
    fn drop(&mut self) {
        // Otherwise the shutdown that follows does the saving.
        if Arc::strong_count(&self.0) > 1 {
            self.0.save_all();
        }
    }
}

impl Vault {
    /// Opens the vault in a directory or at a `postgres://` URL, with default settings, and creates
    /// it if there is none. It blocks while it recovers from a crash.
    ///
    /// The first to open a directory owns it. Others go through its socket, and one of them takes
    /// over when it stops. See [`Role`](crate::Role).
    ///
    /// # Errors
    /// `InUse` if the directory's owner cannot be reached, `Unavailable` if PostgreSQL cannot,
    /// `Incompatible` if the place holds something else or a newer format, and `Corrupt` for damage
    /// that cannot be tied to a key. See [`admin::salvage`](crate::admin::salvage).
    pub fn open(location: impl Into<Location>) -> Result<Self> {
        Self::builder().open(location)
    }

    /// Opens a vault with other settings.
    pub fn builder() -> VaultBuilder {
        VaultBuilder::default()
    }

    /// The data store called `name`. It comes into being at its first write.
    ///
    /// # Errors
    /// `InvalidInput` if the name is empty, too long or has control characters.
    pub fn store(&self, name: &str) -> Result<Store> {
        Store::new(self.running().clone(), name)
    }

    /// The time by which versions are stamped and locks lapse.
    pub fn now(&self) -> Time {
        self.client().backend.now()
    }

    /// Whether this process owns the vault's directory now. A client may become the owner at any
    /// time. Nobody owns a vault in PostgreSQL.
    pub fn is_owner(&self) -> bool {
        self.client().backend.is_owner()
    }

    /// [`Store::skip_to_last`] for every key of every store.
    pub fn skip_all_to_last(&self) -> usize {
        self.client().queues.skip_to_last(None)
    }

    /// Ends every session, saving all in parallel, finishes the queued requests, frees every lock
    /// and closes the storage. New requests and changes are refused from this call on.
    ///
    /// A second call gives the outcome of the first.
    ///
    /// # Errors
    /// If anything was left undone at `deadline`. The error carries the data that was not saved.
    pub fn shutdown(&self, deadline: Duration) -> Pending<(), ShutdownError> {
        self.running().shutdown(deadline)
    }

    fn new(running: Running) -> Self {
        Self(Arc::new(SaveOnDrop(Arc::new(running), Shared::default())))
    }

    pub(crate) fn client(&self) -> &Arc<Client> {
        &self.running().client
    }

    pub(crate) fn enlist(&self, participant: std::sync::Weak<dyn Participant>) {
        self.running().enlist(participant);
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.1
    }

    pub(super) fn running(&self) -> &Arc<Running> {
        &self.0.0
    }
}

impl std::fmt::Debug for Vault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Vault").finish_non_exhaustive()
    }
}
