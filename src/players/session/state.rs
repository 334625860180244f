//! What a session's handles and its background work share.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, ReentrantMutex};
use tokio::sync::watch;
use uuid::Uuid;

use super::WhenLocked;
use super::data::Data;
use super::feed::Feeds;
use super::save::Hold;
use crate::error::{Error, ErrorKind, Result};
use crate::players::roster::Roster;
use crate::players::{EventKind, Player};
use crate::record::{Address, GLOBAL_SCOPE};
use crate::store::Pending;
use crate::store::requests::{Class, Turn};

/// Tells one join from another, within this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(u64);

pub(in crate::players) struct SessionState {
    pub(in crate::players) player: Player,
    pub(in crate::players) id: SessionId,
    /// A random number that picks this session's autosave tick.
    pub(in crate::players) stagger: u32,
    pub(in crate::players) roster: Arc<Roster>,
    pub(in crate::players) address: Address,
    /// Why the player has no address, in which case that is only for messages.
    pub(super) bad_name: Option<Error>,
    pub(super) when_locked: WhenLocked,
    pub(super) feeds: Feeds,
    pub(super) status: watch::Sender<Status>,
    /// Reentrant, so that using the session inside its own callback is an error and not a deadlock.
    /// It is never held across I/O.
    pub(super) data: ReentrantMutex<RefCell<Option<Data>>>,
    /// There while the session has the lock. Used only in the key's turn.
    pub(super) hold: Mutex<Option<Hold>>,
    /// Whether the tree's next splices start from a value that is known to be stored.
    pub(super) can_splice: AtomicBool,
    /// The tickets of operators' edits.
    pub(super) letters_read: Mutex<BTreeSet<Uuid>>,
    /// Transactions so far, and how many of them are durable.
    pub(super) changes: AtomicU64,
    pub(super) saved_changes: AtomicU64,
    /// The last uptime, in microseconds, before which every change is known to be durable.
    saved_until: AtomicU64,
    /// The version that was loaded or last saved, and 0 if there is none.
    pub(super) saved_version: AtomicU64,
    pub(super) autosave_queued: AtomicBool,
    pub(super) catch_up_queued: AtomicBool,
}

#[derive(Default)]
pub(in crate::players) struct Status {
    pub(in crate::players) load: Load,
    /// Changes are refused. This is set before the final snapshot is taken.
    pub(in crate::players) frozen: bool,
    /// Another session has asked for the key.
    pub(super) is_wanted: bool,
    pub(super) save_error: Option<Error>,
    pub(super) end: Option<Result<()>>,
}

#[derive(Default)]
pub(in crate::players) enum Load {
    #[default]
    Running,
    Done,
    Failed(Error),
}

impl SessionState {
    pub(super) fn start(
        roster: &Arc<Roster>,
        address: Result<Address>,
        player: Player,
        when_locked: WhenLocked,
    ) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (address, bad_name) = match address {
            Ok(address) => (address, None),
            Err(error) => (Address::new(&roster.store, GLOBAL_SCOPE, "User_?"), Some(error)),
        };
        let state = Arc::new(Self {
            player,
            id: SessionId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            stagger: roster.client.host.random.number(),
            roster: roster.clone(),
            address,
            bad_name,
            when_locked,
            feeds: Feeds::default(),
            status: watch::Sender::default(),
            data: ReentrantMutex::default(),
            hold: Mutex::default(),
            can_splice: AtomicBool::new(false),
            letters_read: Mutex::default(),
            changes: AtomicU64::new(0),
            saved_changes: AtomicU64::new(0),
            saved_until: AtomicU64::new(roster.client.host.clock.uptime().as_micros() as u64),
            saved_version: AtomicU64::new(0),
            autosave_queued: AtomicBool::new(false),
            catch_up_queued: AtomicBool::new(false),
        });
        // Before the load is queued, so that a shutdown either sees the session or refuses it.
        roster.add(&state);
        state.queue_load();
        state
    }

    pub(in crate::players) fn status(&self) -> watch::Ref<'_, Status> {
        self.status.borrow()
    }

    pub(super) fn named(&self, error: Error) -> Error {
        error.about(&self.address)
    }

    pub(super) fn refusal(&self, kind: ErrorKind, message: &str) -> Error {
        self.named(Error::new(kind, message))
    }

    pub(super) fn emit(&self, kinds: impl IntoIterator<Item = EventKind>) {
        self.roster.events.push(&self.player, self.id, kinds);
    }

    /// Waits until `outcome`, which looks at the status, has an answer.
    pub(in crate::players) async fn until<T>(&self, outcome: fn(&Self) -> Option<T>) -> T {
        let mut changes = self.status.subscribe();
        loop {
            if let Some(answer) = outcome(self) {
                return answer;
            }
            // This holds the sender, so the wait cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// The same as a `Pending`. An answer that is known needs no running vault.
    pub(super) fn when(self: &Arc<Self>, outcome: fn(&Self) -> Option<Result<()>>) -> Pending<()> {
        let state = self.clone();
        match outcome(self) {
            Some(answer) => Pending::ready(answer),
            None => self.roster.client.executor.spawn(async move { state.until(outcome).await }),
        }
    }

    pub(in crate::players) fn load_outcome(&self) -> Option<Result<()>> {
        let status = self.status();
        match &status.load {
            Load::Done => Some(Ok(())),
            Load::Failed(error) => Some(Err(error.clone())),
            Load::Running => status.frozen.then(|| {
                Err(self.refusal(ErrorKind::Closed, "the player left before the load was over"))
            }),
        }
    }

    pub(super) fn queue<Work>(
        &self,
        class: Class,
        work: impl FnOnce(Turn) -> Work + Send + 'static,
    ) -> Pending<()>
    where
        Work: Future<Output = Result<()>> + Send,
    {
        self.roster.client.request([self.address.clone()].into(), class, work)
    }

    pub(super) fn require_loaded(&self) -> Result<()> {
        match self.status().load {
            Load::Done => Ok(()),
            Load::Running => {
                Err(self.refusal(ErrorKind::NotLoaded, "the player's data has not loaded"))
            }
            Load::Failed(_) => Err(self
                .refusal(ErrorKind::NotLoaded, "the load failed, and default data is never saved")),
        }
    }

    pub(super) fn closed(&self) -> Error {
        let failure = self.status().end.clone().and_then(Result::err);
        failure.unwrap_or_else(|| self.refusal(ErrorKind::Closed, "the session has ended"))
    }

    /// Whether a save would write anything. Never on default data.
    pub(in crate::players) fn has_unsaved_changes(&self) -> bool {
        self.changes.load(Ordering::Acquire) != self.saved_changes.load(Ordering::Acquire)
            && matches!(self.status().load, Load::Done)
    }

    /// For how long at most it has had unsaved changes, if it has any. So no change needs the time.
    pub(in crate::players) fn unsaved_for(&self, uptime: Duration) -> Option<Duration> {
        if !self.has_unsaved_changes() {
            self.note_saved_until(uptime);
            return None;
        }
        Some(uptime.saturating_sub(Duration::from_micros(self.saved_until.load(Ordering::Relaxed))))
    }

    pub(super) fn note_saved_until(&self, uptime: Duration) {
        self.saved_until.fetch_max(uptime.as_micros() as u64, Ordering::Relaxed);
    }
}
