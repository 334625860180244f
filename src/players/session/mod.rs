//! One player's stay on this server.

mod amend;
mod data;
mod deliver;
mod ending;
mod feed;
mod handover;
mod load;
mod save;
mod state;
mod trade;

use std::sync::Arc;

pub use feed::Feed;
pub use handover::WhenLocked;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use state::SessionId;
pub(super) use state::{Load, SessionState};
pub use trade::Trade;

use super::roster::Roster;
use super::{Player, Transaction};
use crate::error::{Error, Result};
use crate::record::Address;
use crate::store::Pending;
use crate::value::PathTo;

/// A player's data, held in memory under a session lock and saved in the background.
///
/// Reads and changes are synchronous and never wait for the disk. They fail with `NotLoaded`
/// until the load is over, and changes fail with `Closed` from [`leave`](Self::leave) on.
/// Their callbacks run once, on the calling thread; a panic in one is an error and changes nothing.
///
/// Clones are the same session. Dropping the last one leaves, and saves.
#[derive(Clone)]
#[must_use = "dropping a session makes the player leave"]
pub struct Session(Arc<LeaveOnDrop>);

struct LeaveOnDrop(Arc<SessionState>);

impl Drop for LeaveOnDrop {
    fn drop(&mut self) {
        self.0.begin_leave();
    }
}

impl Session {
    pub(super) fn start(
        roster: &Arc<Roster>,
        address: Result<Address>,
        player: Player,
        when_locked: WhenLocked,
    ) -> Self {
        Self(Arc::new(LeaveOnDrop(SessionState::start(roster, address, player, when_locked))))
    }

    fn state(&self) -> &Arc<SessionState> {
        &self.0.0
    }

    /// Whose session this is.
    pub fn player(&self) -> &Player {
        &self.state().player
    }

    /// The id that this session's events carry.
    pub fn id(&self) -> SessionId {
        self.state().id
    }

    /// Whether the load is over, so that there is data to play with. It may be default data:
    /// see [`has_errored`](Self::has_errored).
    pub fn has_loaded(&self) -> bool {
        !matches!(self.state().status().load, Load::Running)
    }

    /// Whether the load failed. The session then runs on default data, which is never saved, and
    /// takes no purchases.
    pub fn has_errored(&self) -> bool {
        self.load_error().is_some()
    }

    /// Why the load failed, if it did. `SessionLocked` means that the player is still elsewhere.
    pub fn load_error(&self) -> Option<Error> {
        match &self.state().status().load {
            Load::Failed(error) => Some(error.clone()),
            _ => None,
        }
    }

    /// Why saving is failing, until it works again.
    pub fn save_error(&self) -> Option<Error> {
        self.state().status().save_error.clone()
    }

    /// Whether the session is over: it has left, lost its lock, or been shut down.
    pub fn has_ended(&self) -> bool {
        self.state().status().end.is_some()
    }

    /// Waits for the load.
    ///
    /// # Errors
    /// The [`load_error`](Self::load_error), or `Closed` if the player left first.
    pub fn loaded(&self) -> Pending<()> {
        self.state().when(SessionState::load_outcome)
    }

    /// Loads again after a failed load, and waits for that. The default data is dropped, with what was
    /// changed in it, and [`has_loaded`](Self::has_loaded) is false meanwhile. In any other state it is
    /// [`loaded`](Self::loaded).
    pub fn retry_load(&self) -> Pending<()> {
        self.state().retry_load().map_or_else(Pending::failed, |()| self.loaded())
    }

    /// A new feed of this session's data, for one client.
    pub fn feed(&self) -> Feed {
        Feed::new(self.state())
    }

    /// As [`Transaction::get`]. The path `""` gives the whole record.
    pub fn get<T: DeserializeOwned>(&self, path: impl PathTo<T>) -> Result<Option<T>> {
        let (state, path) = (self.state(), path.as_ref());
        // Decoded outside the lock, so that a large value does not hold up a save.
        let value = state.with_data(|data| data.tree.get(path))?;
        value
            .and_then(|value| value.map(|value| value.decode_at(path)).transpose())
            .map_err(|error| state.named(error))
    }

    /// As [`Transaction::set`].
    pub fn set<T: Serialize>(&self, path: impl PathTo<T>, value: T) -> Result<()> {
        self.transact(|tx| tx.set(path, value))
    }

    /// As [`Transaction::update`].
    pub fn update<T: Serialize + DeserializeOwned>(
        &self,
        path: impl PathTo<T>,
        change: impl FnOnce(T) -> T,
    ) -> Result<T> {
        self.transact(|tx| tx.update(path, change))
    }

    /// As [`Transaction::push`].
    pub fn push<T: Serialize>(&self, path: impl PathTo<Vec<T>>, value: T) -> Result<()> {
        self.transact(|tx| tx.push(path, value))
    }

    /// As [`Transaction::remove`].
    pub fn remove(&self, path: impl AsRef<str>) -> Result<bool> {
        self.transact(|tx| tx.remove(path))
    }

    /// As [`Transaction::edit`]. The changes stay even if `change` returns an `Err`: to refuse, use
    /// `transact(|tx| tx.edit(change)?)`.
    pub fn edit<T: Serialize + DeserializeOwned, R>(
        &self,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        self.transact(|tx| tx.edit(change))
    }

    /// Makes several changes, or none if `body` returns an error, which may be of your own type.
    /// Inside it, use the transaction: calls on this session's data are refused.
    pub fn transact<R, E: From<Error>>(
        &self,
        body: impl FnOnce(&mut Transaction<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let state = self.state();
        state.change(|data| {
            let mut gifts = Vec::new();
            let output = state.run_transaction(data, &mut gifts, body)?;
            if !gifts.is_empty() {
                // Failures reach the game as events.
                drop(trade::begin(vec![(state, data, gifts)], None, |_| ()));
            }
            Ok(output)
        })
    }

    /// Saves now. When it succeeds, every change made before this call is durable.
    ///
    /// # Errors
    /// `NotLoaded` on default data, and `LockLost` if another has taken the player. After any other
    /// error the changes are kept, and the next save takes them along.
    pub fn save(&self) -> Pending<()> {
        self.state().save_now()
    }

    /// Refuses further changes, saves, and unlocks.
    ///
    /// A final save that fails is reported by [`SaveFailed`](crate::EventKind::SaveFailed) events
    /// and is retried until it works, so this fails only if the lock is lost or shutdown's
    /// deadline passes. The `Ended` event then carries the data, unless a trade was open.
    pub fn leave(&self) -> Pending<()> {
        self.state().begin_leave();
        self.state().when(|state| state.status().end.clone())
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session")
            .field("player", self.player())
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
