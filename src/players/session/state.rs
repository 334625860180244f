//! What a session's handles and its background work share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use tokio::sync::watch;
use uuid::Uuid;

use super::WhenLocked;
use super::feed::Feeds;
use super::save::Hold;
use crate::error::{Error, ErrorKind, Result};
use crate::players::roster::Roster;
use crate::players::{EventKind, Player, Receipt};
use crate::record::{Address, Annotations, GLOBAL_SCOPE, LedgerPosition};
use crate::store::{Pending, Unsaved};
use crate::value::tree::Tree;

/// How long the vault's thread blocks for a transaction, and then how long it does other work.
const TRANSACTION_WAIT: Duration = Duration::from_millis(1);
/// How long a transaction is waited for by another one, or by shutdown past its deadline.
const TRANSACTION_GRACE: Duration = Duration::from_millis(250);

thread_local! {
    static HOLDS_A_SESSION: Cell<bool> = const { Cell::new(false) };
}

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

pub(super) struct Data {
    pub(super) tree: Tree,
    /// The ledger's entries that are in `tree`.
    pub(super) ledger: LedgerPosition,
    /// Those of them that are not durable yet, oldest first, and how many became so before them.
    pub(super) unsaved: Vec<Taken>,
    pub(super) saved_count: usize,
    /// Whether a migration has yet to be saved.
    pub(super) is_migrated: bool,
    /// The stamp of an operator's edit that has yet to be saved, and the jobs of all such edits.
    pub(super) amended: Option<Box<Annotations>>,
    pub(super) jobs: Vec<Uuid>,
    /// Trades that are in `tree` and not durable. No save may take a snapshot while there are any.
    pub(super) open_trades: usize,
}

/// An entry of the ledger that a session has dealt with.
pub(super) struct Taken {
    pub(super) key: String,
    /// `None` if a refund has cancelled it, so that no handler ran.
    pub(super) delivered: Option<Receipt>,
}

impl Data {
    pub(super) fn new(tree: Tree, ledger: LedgerPosition) -> Self {
        Self {
            tree,
            ledger,
            unsaved: Vec::new(),
            saved_count: 0,
            is_migrated: false,
            amended: None,
            jobs: Vec::new(),
            open_trades: 0,
        }
    }

    pub(super) fn take(&mut self, number: u64, entry: Taken) {
        self.ledger.insert(number);
        self.unsaved.push(entry);
    }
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

    pub(super) fn lock_data(&self) -> Result<ReentrantMutexGuard<'_, RefCell<Option<Data>>>> {
        // Two threads that each hold one session and want the other's would wait for ever.
        let data = if HOLDS_A_SESSION.get() {
            self.data.try_lock_for(TRANSACTION_GRACE)
        } else {
            Some(self.data.lock())
        };
        data.ok_or_else(|| {
            self.refusal(
                ErrorKind::Busy,
                "another thread has this session, and one callback cannot wait for another",
            )
        })
    }

    pub(super) fn with_data<R>(&self, use_data: impl FnOnce(&mut Data) -> R) -> Result<R> {
        let data = self.lock_data()?;
        let Ok(mut data) = data.try_borrow_mut() else {
            return Err(self.refusal(
                ErrorKind::InvalidInput,
                "a session cannot be used inside its own callback; use the transaction",
            ));
        };
        match &mut *data {
            Some(data) => {
                let outer = HOLDS_A_SESSION.replace(true);
                let used = use_data(data);
                HOLDS_A_SESSION.set(outer);
                Ok(used)
            }
            None if self.status().frozen => Err(self.closed()),
            None => Err(self.refusal(ErrorKind::NotLoaded, "the player's data has not loaded yet")),
        }
    }

    /// Runs `work` once no transaction is under way. The vault's thread reaches the data through
    /// this, so that a slow callback cannot hold up the lease or other players.
    pub(super) async fn between_transactions<R>(&self, work: impl FnOnce() -> R) -> R {
        loop {
            if let Some(_data) = self.data.try_lock_for(TRANSACTION_WAIT) {
                return work();
            }
            self.roster.client.executor.sleep_in_real_time(TRANSACTION_WAIT).await;
        }
    }

    /// Runs a transaction, unless the session is frozen, and reports what it changed.
    pub(super) fn change<R, E: From<Error>>(
        &self,
        transaction: impl FnOnce(&mut Data) -> Result<R, E>,
    ) -> Result<R, E> {
        self.with_data(|data| {
            // Under the data's lock, so a change that gets past here is in the final snapshot.
            if self.status().frozen {
                return Err(self.closed().into());
            }
            let taken = data.unsaved.len();
            let outcome = transaction(data);
            self.announce_changes(data, data.unsaved.len() > taken);
            outcome
        })?
    }

    /// Makes a transaction final. `must_save` is for one that matters even if it changed no path.
    pub(super) fn announce_changes(&self, data: &mut Data, must_save: bool) {
        let exact = data.tree.exact_changes();
        if !exact.is_empty() {
            self.feeds.tell(&exact);
        }
        let changes = data.tree.commit();
        if changes.len() > 0 || must_save {
            self.changes.fetch_add(1, Ordering::AcqRel);
            self.emit(changes.map(EventKind::Changed));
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

    /// Ends the session, unless it has ended. Data that is not saved stays readable.
    pub(super) fn end(&self, outcome: Result<()>) {
        self.status.send_modify(|status| status.frozen = true);
        // Waits for a transaction under way.
        let data = self.data.lock();
        if self.status().end.is_some() {
            return;
        }
        let _ = self.with_data(|data| self.feeds.keep_last(data));
        let unsaved = outcome.as_ref().err().and_then(|error| self.unsaved(error));
        if let (None, Ok(mut data)) = (&unsaved, data.try_borrow_mut()) {
            *data = None;
        }
        self.announce_end(outcome, unsaved);
    }

    /// Only the first call counts.
    fn announce_end(&self, outcome: Result<()>, unsaved: Option<Unsaved>) {
        *self.hold.lock() = None;
        self.roster.remove(self);
        self.status.send_modify(|status| {
            status.end.get_or_insert_with(|| {
                let (error, unsaved) = (outcome.clone().err(), unsaved.map(Box::new));
                self.emit([EventKind::Ended { error, unsaved }]);
                outcome
            });
        });
    }

    fn unsaved(&self, error: &Error) -> Option<Unsaved> {
        // One side of a trade must not be imported without the others.
        let describe = |data: &mut Data| {
            (data.open_trades == 0).then(|| Unsaved {
                schema: self.roster.schema(),
                store: self.roster.store.clone(),
                key: self.player.key(),
                value: data.tree.document(),
                base_version: self.saved_version.load(Ordering::Acquire),
                delivered: data.unsaved.iter().map(|entry| entry.key.clone()).collect(),
                error: error.clone(),
            })
        };
        self.has_unsaved_changes().then(|| self.with_data(describe).ok()?).flatten()
    }

    /// Ends the session once the vault has stopped, and returns what it could not save: the data,
    /// or an error if a callback still has it.
    pub(in crate::players) fn cut_off(&self) -> Option<Result<Unsaved>> {
        let Some(_data) = self.data.try_lock_for(TRANSACTION_GRACE) else {
            let message = "the shutdown deadline came while a callback still had the data";
            let stuck = self.refusal(ErrorKind::Closed, message);
            self.announce_end(Err(stuck.clone()), None);
            return Some(Err(stuck));
        };
        let cause = self
            .status()
            .save_error
            .as_ref()
            .map(|error| format!(" ({error})"))
            .unwrap_or_default();

        self.end(Err(self.refusal(
            ErrorKind::Closed,
            &format!("the shutdown deadline came before the final save{cause}"),
        )));
        let error = self.status().end.clone()?.err()?;
        let withheld = || error.clone().about("a trade was not saved");
        self.has_unsaved_changes().then(|| self.unsaved(&error).ok_or_else(withheld))
    }
}
