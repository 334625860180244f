//! Saves a trade.
//!
//! A trade takes its snapshots, and its place in the queues of all its keys, while it still holds
//! the data. Until it is durable no side takes another snapshot. So trades reach storage in the
//! order in which they were made, and one that fails takes down those that build on it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use uuid::Uuid;

use super::super::data::Data;
use super::super::save::Snapshot;
use super::super::state::SessionState;
use crate::backend::{Applied, Content, Fetch, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::players::receipts::{Appends, Parcel, alert};
use crate::record::{Barriers, Cause, Intrusion, LockChange, Origin, Traded};
use crate::store::Operation;
use crate::store::locks::{Access, release_soon};
use crate::store::requests::{Class, Conflicts, FailureListener, Keys, Turn};
use crate::store::{Claim, Entry, Pending};

/// Each holds its changes, and storage may be down.
pub(super) const MAX_OPEN_TRADES: usize = 64;
const FAILURE: &str = "a trade could not be saved, so all its sides have ended";

/// One session's part in a trade.
struct Side {
    session: Arc<SessionState>,
    snapshot: Snapshot,
    gifts: Vec<Parcel>,
}

/// Makes the sessions' changes final, and queues their one commit, which also has each side's gifts and
/// what was set on a claimed key. `then` gets the outcome too. Returns the trade's id.
pub(in super::super) fn begin(
    held: Vec<(&Arc<SessionState>, &mut Data, Vec<Parcel>)>,
    claimed: Option<(Claim, Entry)>,
    then: impl FnOnce(Result<()>) + Send + 'static,
) -> (Uuid, Pending<()>) {
    let Some(client) = held.first().map(|(session, ..)| session.roster.client.clone()) else {
        return (Uuid::nil(), Pending::ready(Ok(())));
    };
    let id = client.host.random.id();
    let mut keys: Keys = held.iter().map(|(session, ..)| session.address.clone()).collect();
    let mut written = keys.clone();
    let claimed = claimed.map(|(claim, entry)| {
        keys.push(claim.address.clone());
        written.extend(entry.is_changed().then(|| claim.address.clone()));
        let write = claim.write(entry, id, &written);
        (claim, write)
    });
    let side = |(session, data, gifts): (&Arc<SessionState>, &mut Data, Vec<Parcel>)| {
        session.announce_changes(data, true);
        // An earlier trade either is saved or ends the session, but a plain save may just fail.
        let can_splice = session.can_splice.swap(false, Ordering::AcqRel) || data.open_trades > 0;
        data.open_trades += 1;
        let mut snapshot = session.snapshot(data, Cause::Trade, can_splice);
        let annotations = &mut snapshot.version.annotations;
        annotations.linked =
            written.iter().filter(|key| **key != session.address).cloned().collect();
        let ids = gifts.iter().map(|gift| gift.receipt.id.clone());
        annotations.trade = Some(Traded { id, gifts: ids.collect() }.into());
        Side { session: session.clone(), snapshot, gifts }
    };
    let sides: Vec<_> = held.into_iter().map(side).collect();
    let durable =
        client.counted_request(Operation::Trade, keys, Class::Essential, |turn| async move {
            let outcome = settle(turn, sides, claimed).await;
            then(outcome.clone());
            outcome
        });
    (id, durable)
}

async fn settle(
    mut turn: Turn,
    mut sides: Vec<Side>,
    claimed: Option<(Claim, Write)>,
) -> Result<()> {
    let (client, sessions) = (turn.client.clone(), sides.iter().map(|side| side.session.clone()));
    turn.listener = Some(Arc::new(Vec::from_iter(sessions)));
    let mut outcome = commit(&turn, &sides, claimed.as_ref()).await;
    // A stored value is damaged, and the whole value replaces it.
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Corrupt) {
        for side in &mut sides {
            side.make_whole().await;
        }
        outcome = commit(&turn, &sides, claimed.as_ref()).await;
    }
    if outcome
        .as_ref()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::Barred | ErrorKind::NotFound))
    {
        outcome = match drop_gifts_to_the_erased(&turn, &mut sides).await {
            Ok(()) => commit(&turn, &sides, claimed.as_ref()).await,
            Err(error) => Err(error),
        };
    }
    let applied = match outcome {
        Ok(applied) => applied,
        Err(error) => return Err(end_all(&sides, error).await),
    };
    for (side, version) in sides.iter().zip(&applied.versions) {
        side.note_saved(&applied, *version).await;
    }
    claimed.into_iter().for_each(|(claim, _)| claim.note_written());
    drop(turn);
    for Parcel { store, receipt } in sides.iter().flat_map(|side| &side.gifts) {
        alert(&client, store, &receipt.player);
    }
    Ok(())
}

/// Had they come a moment earlier, the erasure would have taken them too.
async fn drop_gifts_to_the_erased(turn: &Turn, sides: &mut [Side]) -> Result<()> {
    let (barriers, now) = (Barriers(turn.barriers().await?), turn.client.backend.now());
    let passes = |gift: &Parcel| {
        barriers
            .check(
                [(&gift.ledger(), Intrusion::Data)].into_iter(),
                Origin::Request(turn.made()),
                now,
            )
            .is_ok()
    };
    sides.iter_mut().for_each(|side| side.gifts.retain(passes));
    Ok(())
}

async fn end_all(sides: &[Side], error: Error) -> Error {
    let is_of_an_earlier_trade = error.to_string().starts_with(FAILURE);
    let error = if is_of_an_earlier_trade { error } else { error.about(FAILURE) };
    for Side { session, .. } in sides {
        let hold = session.hold.lock().clone();
        hold.iter()
            .for_each(|hold| release_soon(&session.roster.client, &session.address, hold.lock));
        session.between_transactions(|| session.end(Err(error.clone()))).await;
    }
    error
}

async fn commit(turn: &Turn, sides: &[Side], claimed: Option<&(Claim, Write)>) -> Result<Applied> {
    let mut conflicts = Conflicts::default();
    loop {
        let (mut writes, mut appends) = (Vec::new(), Appends::default());
        for side in sides {
            writes.push(side.write(turn).await?);
            for Parcel { store, receipt } in &side.gifts {
                appends.add_unless_known(turn, store, receipt).await?;
            }
        }
        writes.extend(claimed.map(|(_, write)| write.clone()));
        if let Some(applied) = turn.commit(appends.beside(writes, &turn.client)?).await? {
            return Ok(applied);
        }
        // A lock is lost, which the reads then tell, or something else came first in a ledger.
        for Side { session, .. } in sides {
            session.hold.lock().iter_mut().for_each(|hold| hold.revision = None);
        }
        if let Some((claim, _)) = claimed {
            let read = claim.access().read(turn, &claim.address, Fetch::InfoOnly).await;
            read.map_err(|error| error.about(&claim.address))?;
        }
        conflicts.count()?;
    }
}

impl Side {
    async fn write(&self, turn: &Turn) -> Result<Write> {
        let Self { session, snapshot, .. } = self;
        let hold = session.hold.lock().clone().ok_or_else(|| session.closed())?;
        let access = Access::Holder { id: hold.lock, then: LockChange::Keep };
        let revision = session.stored_revision(turn, &access, hold.revision).await;
        let revision = revision.map_err(|error| session.named(error))?;
        Ok(access.write(&session.address, Some(revision), Some(hold.tag(snapshot.version.clone()))))
    }

    /// The data may have later changes too, but must not have half of a later trade.
    async fn make_whole(&mut self) {
        let Self { session, snapshot, .. } = self;
        let retake = |data: &mut Data| {
            if data.open_trades == 1 && matches!(snapshot.version.content, Content::Splices(_)) {
                let earlier =
                    std::mem::replace(snapshot, session.snapshot(data, Cause::Trade, false));
                let (new, old) = (&mut snapshot.version.annotations, earlier.version.annotations);
                (new.linked, new.trade) = (old.linked, old.trade);
            }
        };
        let _ = session.between_transactions(|| session.with_data(retake)).await;
    }

    async fn note_saved(&self, applied: &Applied, version: u64) {
        let session = &self.session;
        let Some(mut hold) = session.hold.lock().clone() else { return };
        session.note_written(&mut hold, applied);
        session.can_splice.store(true, Ordering::Release);
        let _ =
            session.between_transactions(|| session.with_data(|data| data.open_trades -= 1)).await;
        session.note_durable(&mut hold, self.snapshot.covers.clone(), version).await;
        *session.hold.lock() = Some(hold);
    }
}

impl FailureListener for Vec<Arc<SessionState>> {
    fn attempt_failed(&self, error: &Error) {
        self.iter().for_each(|session| session.attempt_failed(error));
    }
}
