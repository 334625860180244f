//! Locks and loads a player's record.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::try_join;

use super::WhenLocked;
use super::data::Data;
use super::save::Hold;
use super::state::{Load, SessionState};
use crate::error::{Error, Result};
use crate::players::EventKind;
use crate::players::opening::{Opened, Origin};
use crate::record::{Cause, LedgerPosition, VersionInfo};
use crate::store::Operation;
use crate::store::locks::{Acquired, acquire, release_soon};
use crate::store::requests::{Ticket, Turn};
use crate::value::tree::Tree;

impl SessionState {
    /// If that cannot be done, the load has failed.
    pub(super) fn queue_load(self: &Arc<Self>) {
        let client = &self.roster.client;
        let ticket = || Ticket::for_key(client, &self.address);
        let ticket = match self.bad_name.clone().map_or_else(ticket, Err) {
            Ok(ticket) => ticket,
            Err(error) => return self.fall_back_to_defaults(error),
        };
        let state = self.clone();
        drop(client.executor.spawn(async move {
            let mut turn = ticket
                .turn()
                .await
                .inspect_err(|skipped| state.fall_back_to_defaults(skipped.clone()))?;
            (state.roster.client.measure(Operation::Load, state.load(&mut turn)).await)
                .inspect_err(|error| state.fall_back_to_defaults(state.named(error.clone())))?;
            // Until a migration is saved, an older server would ask for a player whom it must then refuse.
            let urgent = |data: &mut Data| {
                let goods = (!data.unsaved.is_empty()).then_some(Cause::Purchase);
                goods.or(data.is_migrated.then_some(Cause::Migration))
            };
            if let Some(cause) = state.between_transactions(|| state.with_data(urgent)).await? {
                state.save(&mut turn, cause).await?;
            }
            Ok::<_, Error>(())
        }));
    }

    /// Drops the default data of a failed load, and loads again.
    pub(super) fn retry_load(self: &Arc<Self>) -> Result<()> {
        let slot = self.lock_data()?;
        if self.status().frozen {
            return Err(self.closed());
        }
        if matches!(self.status().load, Load::Failed(_)) {
            // It fails inside the session's own callback.
            self.with_data(|_| ())?;
            slot.replace(None);
            self.status.send_modify(|status| status.load = Load::Running);
            self.queue_load();
        }
        Ok(())
    }

    async fn load(self: &Arc<Self>, turn: &mut Turn) -> Result<()> {
        let (roster, address, rules) =
            (self.roster.clone(), self.address.clone(), &self.roster.rules);
        let accept = move |latest| roster.open(&address, latest);
        let options = match self.when_locked {
            WhenLocked::HandOver => rules.locking.asking_the_holder(),
            WhenLocked::Wait => rules.locking,
            WhenLocked::Fail => rules.locking.wait(Duration::ZERO),
        };
        let left = self.until(|state| state.status().frozen.then_some(()));
        let acquired = acquire(turn, &self.address, options, accept, left).await;
        if acquired.is_err() {
            rules.privacy.learn_for_default_data(&turn.client).await;
        }
        let Acquired { lock, revision, time, accepted, .. } = acquired?;
        self.feeds.note_lock(time);
        let Opened { tree, info: VersionInfo { number, ledger, mut user_ids, .. }, origin } =
            accepted;
        self.saved_version.store(number, Ordering::Release);

        let data =
            Data { is_migrated: origin == Origin::Migrated, ..Data::new(tree, ledger.clone()) };
        let delivered = self.deliver_pending(turn, data).await;
        let (data, failures) =
            delivered.inspect_err(|_| release_soon(&turn.client, &self.address, lock.id))?;

        if origin == Origin::New {
            user_ids.clear();
        }
        let needs_tag = self.player.is_user() && !user_ids.contains(self.player.id());
        user_ids.push(self.player.id().clone());
        self.can_splice.store(matches!(origin, Origin::Stored | Origin::Filled), Ordering::Release);
        *self.hold.lock() = Some(Hold {
            lock: lock.id,
            revision: Some(revision),
            joined: turn.made(),
            saved_ledger: ledger,
            new_user_ids: needs_tag.then_some(user_ids),
        });
        let changes = u64::from(origin != Origin::Stored || !data.unsaved.is_empty());
        // If the player has left meanwhile, their queued leave finds only the lock to release.
        self.finish_load(
            data,
            Load::Done,
            changes,
            [EventKind::Loaded].into_iter().chain(failures),
        );
        Ok(())
    }

    /// Applies what was recorded while the player was away, before the game sees the data. Also
    /// returns an event for each entry that failed.
    async fn deliver_pending(
        self: &Arc<Self>,
        turn: &Turn,
        mut data: Data,
    ) -> Result<(Data, Vec<EventKind>)> {
        // After the record was read, so that whatever in it is private is known to be.
        let privacy = self.roster.rules.privacy.sync(turn, None);
        let (pending, ()) = try_join(self.pending(turn, &data.ledger), privacy).await?;
        if pending.is_empty() {
            return Ok((data, Vec::new()));
        }
        let state = self.clone();
        let deliver = move || {
            let failures = state.apply_all(&mut data, pending);
            drop(data.tree.commit());
            (data, failures)
        };
        turn.client.executor.callback("a product handler", deliver).await
    }

    fn fall_back_to_defaults(&self, error: Error) {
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
        self.feeds.restart();
        self.changes.store(changes, Ordering::Release);
        self.status.send_modify(|status| {
            status.load = load;
            // In here, so that whoever sees the event also sees the status, and the other way round.
            self.emit(events);
        });
    }
}
