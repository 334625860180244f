//! Lets go of a player whom another session wants.

use std::mem;
use std::sync::Arc;

use super::state::SessionState;
use crate::host::Time;
use crate::players::EventKind;
use crate::record::LockId;
use crate::store::requests::{Class, first_of};

/// What a join does if another session holds the player.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenLocked {
    /// Asks that session to save and end, and then goes on from its save. If it does not answer,
    /// or has joined later than this one, this is as `Wait`.
    #[default]
    HandOver,
    /// Waits for it to leave, for up to [`lock_wait`](crate::PlayersBuilder::lock_wait).
    Wait,
    /// Fails the load with `SessionLocked` at once.
    Fail,
}

impl SessionState {
    /// Tells the game, and leaves once the grace is over. It does nothing unless this holds `lock`,
    /// or for a join that is older than this one.
    pub(in crate::players) fn release(
        self: &Arc<Self>,
        lock: LockId,
        to: String,
        joined: Option<Time>,
    ) {
        let state = self.clone();
        let begin = move || {
            // After the clock has been set back, times tell nothing.
            let now = state.roster.client.backend.now();
            let is_newer = |own: Time| joined.is_some_and(|other| other < own && own <= now);
            let holds_it = state
                .hold
                .lock()
                .as_ref()
                .is_some_and(|hold| hold.lock == lock && !is_newer(hold.joined));
            let is_news = |status: &mut super::state::Status| {
                holds_it && !status.frozen && !mem::replace(&mut status.is_wanted, true)
            };
            let clock = state.roster.client.host.clock.clone();
            // Before the event, as a test may move the clock as soon as it has that.
            let grace_ends = clock.after(state.roster.rules.handover_grace);
            if state.status.send_if_modified(is_news) {
                state.emit([EventKind::ReleaseRequested { by: to }]);
                state.roster.client.clone().executor.spawn_background(async move {
                    let left = state.until(|state| state.status().frozen.then_some(()));
                    first_of(clock.sleep_until(grace_ends), left).await;
                    state.begin_leave();
                });
            }
        };
        if self.hold.lock().is_some() {
            return begin();
        }
        // The lock may be that of a load that is still under way.
        drop(self.queue(Class::Essential, |_turn| async move {
            begin();
            Ok(())
        }));
    }
}
