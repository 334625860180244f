//! What the game hears about its sessions.

use std::mem;

use parking_lot::Mutex;

use super::{Player, Receipt, SessionId};
use crate::error::Error;
use crate::store::Unsaved;
use crate::value::Change;

/// What `Changed` and `Saved` may weigh before they are dropped, and what the rarer events may.
const ROUTINE_BYTES: usize = 16 << 20;
const NOTABLE_BYTES: usize = 32 << 20;

/// Something that happened to a session.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// Whose session.
    pub player: Player,
    /// Which session, for telling a player's old one from their new one.
    pub session: SessionId,
    /// What happened.
    pub kind: EventKind,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// The player's data is there, with their pending purchases in it.
    Loaded,
    /// The load failed. The session runs on default data, which is never saved.
    LoadFailed(Error),
    /// A path changed in memory.
    Changed(Change),
    /// The data is durable, as this version.
    Saved(u64),
    /// An attempt to save failed. Saving goes on, and a later `Saved` says that it works again.
    SaveFailed(Error),
    /// A purchase, a gift or a refund has been applied, and that is durable. Its [`kind`](Receipt::kind) says which.
    Delivered(Box<Receipt>),
    /// Such an entry's handler failed or is missing. It stays pending.
    DeliveryFailed(Box<Receipt>, Error),
    /// Another session wants the player. Write their last state, disconnect them, and
    /// [`leave`](crate::Session::leave); after a short grace the session leaves by itself. This event is never
    /// dropped.
    ReleaseRequested {
        /// The name of the server that asks.
        by: String,
    },
    /// The session is over. This event is never dropped.
    Ended {
        /// Why, unless it left in good order. On `LockLost`, disconnect the player.
        error: Option<Error>,
        /// The session's data, if some of it was not saved. Withheld while a trade was open, since
        /// one side alone would duplicate items: only `error` tells whether all was saved.
        unsaved: Option<Box<Unsaved>>,
    },
    /// Events were not taken in time and some were dropped, the first of them this session's.
    /// `Changed` and `Saved` go once 16 MiB are waiting, and the others at 32 MiB.
    Missed(u64),
}

#[derive(Default)]
pub(super) struct Events(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    events: Vec<Event>,
    bytes: usize,
    /// Where the `Missed` event is, if there is one.
    missed_at: Option<usize>,
}

impl EventKind {
    /// Roughly the memory that it holds, and the backlog at which it is dropped.
    fn weight_and_limit(&self) -> (usize, usize) {
        const EVENT: usize = size_of::<Event>();
        match self {
            Self::Changed(Change { path, old, new }) => {
                let values: usize =
                    old.iter().chain(new).map(|value| value.as_msgpack().len()).sum();
                (EVENT + path.as_str().len() + values, ROUTINE_BYTES)
            }
            Self::Saved(_) => (EVENT, ROUTINE_BYTES),
            Self::Ended { .. } | Self::ReleaseRequested { .. } => (0, usize::MAX),
            _ => (EVENT + 256, NOTABLE_BYTES),
        }
    }
}

impl Events {
    pub(super) fn push(
        &self,
        player: &Player,
        session: SessionId,
        kinds: impl IntoIterator<Item = EventKind>,
    ) {
        let Waiting { events, bytes, missed_at } = &mut *self.0.lock();
        let event = |kind| Event { player: player.clone(), session, kind };
        for kind in kinds {
            let (weight, limit) = kind.weight_and_limit();
            if *bytes < limit {
                *bytes += weight;
                events.push(event(kind));
            } else if let Some(EventKind::Missed(count)) = missed_at.map(|at| &mut events[at].kind)
            {
                *count += 1;
            } else {
                *missed_at = Some(events.len());
                events.push(event(EventKind::Missed(1)));
            }
        }
    }

    pub(super) fn take(&self) -> Vec<Event> {
        let mut waiting = self.0.lock();
        // The next tick is likely to be like this one.
        let events = Vec::with_capacity(waiting.events.len());
        mem::replace(&mut *waiting, Waiting { events, ..Waiting::default() }).events
    }
}
