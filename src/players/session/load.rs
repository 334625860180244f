//! Locks and loads a player's record.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::save::Hold;
use super::state::{Data, Load, SessionState};
use crate::backend::Version;
use crate::error::{Error, ErrorKind, Result};
use crate::players::EventKind;
use crate::players::receipts::ledger;
use crate::players::roster::Roster;
use crate::record::{Cause, LedgerPosition, UserId};
use crate::store::locks::{Acquired, acquire, release_soon};
use crate::store::requests::{Class, Ticket, Turn};
use crate::value::tree::Tree;

/// A stored record that is fit to play with.
struct Opened {
    data: Data,
    version: u64,
    /// Whether there is a stored value, for the first save to be spliced against.
    is_stored: bool,
    /// Whether the data differs from what is stored.
    is_changed: bool,
    user_ids: Vec<UserId>,
}

fn open(roster: &Roster, latest: Option<Version>) -> Result<Opened> {
    let (rules, limits) = (&roster.rules, roster.client.limits);
    let (info, value) = latest.map(|latest| (latest.info, latest.value)).unwrap_or_default();
    let Some(stored) = value else {
        let data = Data::new(Tree::new(rules.defaults.value(), limits), info.ledger);
        return Ok(Opened {
            data,
            version: info.number,
            is_stored: false,
            is_changed: true,
            user_ids: Vec::new(),
        });
    };
    if info.schema > 0 {
        let message = format_args!(
            "the record has schema number {}, which is newer than this server knows",
            info.schema
        );
        return Err(Error::new(ErrorKind::Incompatible, message));
    }
    let mut tree = rules.defaults.fill(&stored, limits)?;
    let is_changed = tree.commit().len() > 0;
    if let Some(validate) = &rules.validator {
        validate(&tree.document())?;
    }
    Ok(Opened {
        data: Data::new(tree, info.ledger),
        version: info.number,
        is_stored: true,
        is_changed,
        user_ids: info.user_ids,
    })
}

impl SessionState {
    pub(super) fn queue_load(self: &Arc<Self>) -> Result<()> {
        let client = &self.roster.client;
        let ticket = Ticket::take(client, [self.address.clone()].into(), Class::Normal)?;
        let state = self.clone();
        drop(client.executor.spawn(async move {
            let mut turn = ticket
                .turn()
                .await
                .inspect_err(|skipped| state.fall_back_to_defaults(skipped.clone()))?;
            state
                .load(&mut turn)
                .await
                .inspect_err(|error| state.fall_back_to_defaults(state.named(error.clone())))?;
            let has_goods = || state.with_data(|data| !data.unsaved_receipts.is_empty());
            if state.between_transactions(has_goods).await? {
                state.save(&mut turn, Cause::Purchase).await?;
            }
            Ok::<_, Error>(())
        }));
        Ok(())
    }

    async fn load(self: &Arc<Self>, turn: &mut Turn) -> Result<()> {
        let roster = self.roster.clone();
        let accept = move |latest| open(&roster, latest);
        let left = self.until(|state| state.status().frozen.then_some(()));
        let Acquired { lock, revision, accepted, .. } =
            acquire(turn, &self.address, self.roster.rules.locking, accept, left).await?;
        let Opened { data, version, is_stored, is_changed, mut user_ids } = accepted;
        self.saved_version.store(version, Ordering::Release);

        let saved_ledger = data.ledger.clone();
        let delivered = self.deliver_pending(turn, data, &saved_ledger).await;
        let (data, failures) =
            delivered.inspect_err(|_| release_soon(&turn.client, &self.address, lock.id))?;

        let is_tagged = user_ids.contains(self.player.id());
        user_ids.push(self.player.id().clone());
        let new_user_ids = (!is_tagged).then_some(user_ids);
        *self.hold.lock() = Some(Hold {
            lock: lock.id,
            revision: Some(revision),
            can_splice: is_stored,
            saved_ledger,
            new_user_ids,
        });
        let changes = u64::from(is_changed || !data.unsaved_receipts.is_empty());
        // If the player has left meanwhile, their queued leave finds only the lock to release.
        self.finish_load(
            data,
            Load::Done,
            changes,
            [EventKind::Loaded].into_iter().chain(failures),
        );
        Ok(())
    }

    /// Applies the purchases that were recorded while the player was away, before the game sees
    /// the data. Also returns an event for each that failed.
    async fn deliver_pending(
        self: &Arc<Self>,
        turn: &Turn,
        mut data: Data,
        position: &LedgerPosition,
    ) -> Result<(Data, Vec<EventKind>)> {
        let pending = ledger::undelivered(turn, &self.roster.store, &self.player, position).await?;
        if pending.is_empty() {
            return Ok((data, Vec::new()));
        }
        let state = self.clone();
        let deliver = move || {
            let failure = |entry: ledger::Recorded| {
                let error = state.apply_receipt(&mut data, &entry).err()?;
                Some(EventKind::DeliveryFailed(Box::new(entry.receipt), error))
            };
            let failures = pending.into_iter().filter_map(failure).collect();
            drop(data.tree.commit());
            (data, failures)
        };
        turn.client.executor.callback("a product handler", deliver).await
    }

    pub(super) fn fall_back_to_defaults(&self, error: Error) {
        let tree = Tree::new(self.roster.rules.defaults.value(), self.roster.client.limits);
        let data = Data::new(tree, LedgerPosition::default());
        self.finish_load(data, Load::Failed(error.clone()), 0, [EventKind::LoadFailed(error)]);
    }

    /// Gives the game its data, unless the player has left.
    fn finish_load(
        &self,
        data: Data,
        load: Load,
        changes: u64,
        events: impl IntoIterator<Item = EventKind>,
    ) {
        let slot = self.data.lock();
        if self.status().frozen {
            return;
        }
        slot.replace(Some(data));
        self.changes.store(changes, Ordering::Release);
        self.status.send_modify(|status| {
            status.load = load;
            // In here, so that whoever sees the event also sees the status, and the other way round.
            self.emit(events);
        });
    }
}
