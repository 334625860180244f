//! A session's data in memory, and the lock through which each thread reaches it.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::ReentrantMutexGuard;
use uuid::Uuid;

use super::state::SessionState;
use crate::error::{Error, ErrorKind, Result};
use crate::players::receipts::Parcel;
use crate::players::transaction::Outbox;
use crate::players::{EventKind, Receipt, Transaction};
use crate::record::{Annotations, LedgerPosition};
use crate::value::tree::Tree;

/// How long the vault's thread blocks for a transaction, and then how long it does other work.
const TRANSACTION_WAIT: Duration = Duration::from_millis(1);
/// How long a transaction is waited for by another one, or by shutdown past its deadline.
pub(super) const TRANSACTION_GRACE: Duration = Duration::from_millis(250);

thread_local! {
    static HOLDS_A_SESSION: Cell<bool> = const { Cell::new(false) };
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

    /// Runs the game's callback on `data`, all or nothing, and adds what it sends to `gifts`.
    pub(super) fn run_transaction<R, E: From<Error>>(
        &self,
        data: &mut Data,
        gifts: &mut Vec<Parcel>,
        body: impl FnOnce(&mut Transaction<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let outbox = Some(Outbox { sender: self, open_trades: data.open_trades, gifts });
        Transaction::run(&mut data.tree, &self.address, outbox, "the callback", body)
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
}
