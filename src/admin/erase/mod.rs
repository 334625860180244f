//! The right to be forgotten. The manual is `docs/erasure.md`.
//!
//! Every step can be repeated, and none takes away what an earlier one needs, so resuming is starting
//! again: raise the `fence`, end the sessions, run the game's steps, cut the ledger's links, purge all
//! within `reach`, and lower the fence.

mod fence;
mod log;
mod reach;
mod survey;
mod template;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::try_join_all;
pub use log::PastErasure;
use serde::Serialize;
pub use survey::{Footprint, FoundKey};
pub use template::{StoreKind, Template};

use self::fence::Fence;
use self::reach::Reach;
use self::survey::{Sorted, entries_under};
use super::Records;
use crate::backend::{Remnant, Write};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::players::Player;
use crate::players::receipts::erase::Mentions;
use crate::record::{AdminNote, Patterns, Reserved, UserId};
use crate::store::Vault;
use crate::store::locks::evict;
use crate::store::requests::{Storage, Turn};

/// Each has a barrier, and every key of the vault is matched against each.
const MAX_USERS: usize = 100;
/// No barrier stops a letter or a deletion, which can put a key in the log while it is purged.
const PURGES: usize = 3;

type Step<'a> = Box<dyn FnMut(&UserId) -> Result<()> + 'a>;

/// Removes some users from a vault for good: their keys with all versions, and their links to the ledger.
///
/// Their keys are `User_<id>` and `User_<id>/Profile/…` in the global scope of every data store, and what
/// the vault's [`Template`]s add.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// # let vault = playervault::Vault::open(&directory)?;
/// vault.store("PlayerData")?.set("User_12", "a save").wait()?;
/// let mut erasure = playervault::admin::Erasure::of(&vault, [12])?;
/// assert_eq!(erasure.run()?.keys.len(), 1);
/// assert!(erasure.check()?.is_clean());
/// # Ok::<(), playervault::Error>(())
/// ```
#[must_use]
pub struct Erasure<'a> {
    records: Records,
    users: BTreeSet<UserId>,
    admin: Option<AdminNote>,
    steps: Vec<Step<'a>>,
}

/// What [`Erasure::check`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use = "what remains is reported here, and not as an error"]
pub struct Remains {
    /// What reads still show.
    #[serde(flatten)]
    pub footprint: Footprint,
    /// Each file or table that still holds one of the users' keys, and that key, in words.
    pub traces: Vec<String>,
    /// Whether an erasure of one of them is under way, or was interrupted.
    pub unfinished: bool,
}

impl Remains {
    /// Whether nothing of the users is left, apart from shared records.
    pub fn is_clean(&self) -> bool {
        self.footprint.is_empty() && self.traces.is_empty() && !self.unfinished
    }
}

impl<'a> Erasure<'a> {
    /// An erasure of 1 to 100 users, who share one pass over the vault.
    ///
    /// # Errors
    /// `InvalidInput` for an id that no player can have.
    pub fn of(vault: &Vault, users: impl IntoIterator<Item: Into<UserId>>) -> Result<Self> {
        let users = BTreeSet::from_iter(users.into_iter().map(Into::into));
        if !(1..=MAX_USERS).contains(&users.len()) {
            return Err(Error::invalid(format_args!("an erasure is for 1 to {MAX_USERS} users")));
        }
        users.iter().try_for_each(|user| Player::from(user).check(&vault.client().limits))?;
        Ok(Self { records: Records::all(vault), users, admin: None, steps: Vec::new() })
    }

    /// Says who runs it and why, for [`Vault::erasures`]. The reason is kept, so leave the id out of it.
    ///
    /// # Errors
    /// As for [`Store::as_admin`](crate::Store::as_admin).
    pub fn as_admin(self, note: AdminNote) -> Result<Self> {
        note.check(&self.records.client().limits)?;
        Ok(Self { admin: Some(note), ..self })
    }

    /// Adds a step of the game's own, such as taking the user out of their guild.
    ///
    /// It runs for each user on the thread that calls [`run`](Self::run), and may wait for requests. By
    /// then the user's sessions have ended, and their keys can be read but not written. If it fails or
    /// panics, so does the run, before any key goes. It runs again in every later run, and may then
    /// find the keys gone.
    pub fn with_step(mut self, step: impl FnMut(&UserId) -> Result<()> + 'a) -> Self {
        self.steps.push(Box::new(step));
        self
    }

    /// What [`run`](Self::run) would erase. It changes nothing.
    pub fn preview(&self) -> Result<Footprint> {
        self.footprint(self.reach()?)
    }

    /// Erases the users, and returns what there was. In a directory this rewrites the whole vault, while
    /// others' saves go on.
    ///
    /// # Errors
    /// After an error or a crash the users' keys may stay barred. Run it again, and it goes on.
    pub fn run(&mut self) -> Result<Footprint> {
        let reach = self.reach()?;
        let (raising, admin) = (reach.clone(), self.admin.clone());
        let fence = self.wait(|turn| async move { Fence::raise(&turn, &raising, admin).await })?;
        let mut records = Sorted::of(&self.records, &reach)?;
        let locked = records.locked.clone();
        self.wait(
            |turn| async move { try_join_all(locked.iter().map(|key| evict(&turn, key))).await },
        )?;
        for step in &mut self.steps {
            for user in &self.users {
                catch_panic("a step of the erasure", || step(user))??;
            }
        }
        let admin = self.admin.clone();
        self.wait(|turn| async move {
            let storage = fence.behind(&turn);
            records.look_again(&storage, &reach).await?;
            let ledger = Mentions::erase(&storage, &reach.users).await?;
            let footprint = Footprint::of(&storage, &reach, records, &ledger).await?;
            purge(&storage, &reach.all).await?;
            log::add(&storage, reach.users.len(), admin).await?;
            fence.lower(&turn).await.map(|()| footprint)
        })
    }

    /// Looks for what is left of the users, also in the files or tables themselves. It changes nothing.
    pub fn check(&self) -> Result<Remains> {
        let reach = self.reach()?;
        let footprint = self.footprint(reach.clone())?;
        self.wait(|turn| async move {
            let remnants = turn.query(|backend| backend.find_remnants(&reach.all)).await?;
            let traces = remnants.iter().map(Remnant::to_string).collect();
            Ok(Remains { footprint, traces, unfinished: Fence::stands(&turn, &reach).await? })
        })
    }

    /// Lifts the barriers of all unfinished erasures, and returns for how many users. Those may be left half
    /// erased, and a run that is under way fails.
    pub fn abandon_all(vault: &Vault) -> Result<u64> {
        let abandon = |barriers: &mut Vec<_>| {
            Ok(barriers.extract_if(.., |barrier| fence::is_unfinished(barrier)).count() as u64)
        };
        Records::all(vault)
            .start(move |turn| async move { turn.change_barriers(abandon).await })
            .wait()
    }

    fn footprint(&self, reach: Arc<Reach>) -> Result<Footprint> {
        let records = Sorted::of(&self.records, &reach)?;
        self.wait(|turn| async move {
            Footprint::of(&turn, &reach, records, &Mentions::of(&turn, &reach.users).await?).await
        })
    }

    fn reach(&self) -> Result<Arc<Reach>> {
        let users = self.users.clone();
        self.wait(|turn| async move { Reach::of(&turn, users).await.map(Arc::new) })
    }

    fn wait<T: Send + 'static, Work: Future<Output = Result<T>> + Send>(
        &self,
        work: impl FnOnce(Turn) -> Work + Send + 'static,
    ) -> Result<T> {
        self.records.start(work).wait()
    }
}

impl std::fmt::Debug for Erasure<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Erasure").finish_non_exhaustive()
    }
}

/// Succeeds only once a search of the storage finds nothing.
async fn purge(storage: &Storage, patterns: &Patterns) -> Result<()> {
    let mail = Reserved::Mail.prefix();
    let mut purges = 1..PURGES;
    loop {
        // Otherwise their readers might delete them in the middle of the purge.
        let letters = entries_under(storage, &mail, |letter| patterns.select(letter)).await?;
        if !letters.is_empty() {
            storage
                .commit(letters.into_iter().map(|letter| Write::lasting(letter, None)).collect())
                .await?;
        }
        storage.query(|backend| backend.purge(patterns)).await?;
        let left = storage.query(|backend| backend.find_remnants(patterns)).await?;
        let Some(remnant) = left.first() else { return Ok(()) };
        let is_back = || Error::new(ErrorKind::Busy, format_args!("after the purge, {remnant}"));
        purges.next().ok_or_else(is_back)?;
    }
}
