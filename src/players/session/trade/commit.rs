//! Saves a trade.
//!
//! A trade takes its snapshots, and its place in the queues of all its keys, while it still holds
//! the data. Until it is durable no side takes another snapshot. So trades reach storage in the
//! order in which they were made, and one that fails takes down those that build on it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::super::save::{Covered, Snapshot};
use super::super::state::{Data, SessionState};
use crate::backend::{Content, Fetch, NewVersion, Write};
use crate::error::{Error, Result};
use crate::players::Receipt;
use crate::players::receipts::{Appends, alert};
use crate::record::{Cause, LockChange};
use crate::store::locks::{Access, release_soon};
use crate::store::requests::{Class, Conflicts, FailureListener, Keys, Turn};
use crate::store::{Claim, Entry, Pending};

/// Each holds a copy of the session's data, and storage may be down.
pub(in super::super) const MAX_OPEN_TRADES: usize = 64;

/// One session's part in a trade.
struct Side {
    session: Arc<SessionState>,
    version: Arc<NewVersion>,
    covers: Covered,
    gifts: Vec<Receipt>,
}

/// Makes the sessions' changes final, and queues their one commit, which also has each side's gifts and
/// what was set on a claimed key. `then` gets the outcome too.
pub(in super::super) fn begin(
    held: Vec<(&Arc<SessionState>, &mut Data, Vec<Receipt>)>,
    claimed: Option<(Claim, Entry)>,
    then: impl FnOnce(Result<()>) + Send + 'static,
) -> Pending<()> {
    let mut keys: Keys = held.iter().map(|(session, ..)| session.address.clone()).collect();
    let mut written = keys.clone();
    let claimed = claimed.map(|(claim, entry)| {
        keys.push(claim.address.clone());
        written.extend(entry.is_changed().then(|| claim.address.clone()));
        let write = claim.write(entry, &written);
        (claim, write)
    });
    let side = |(session, data, gifts): (&Arc<SessionState>, &mut Data, Vec<Receipt>)| {
        session.announce_changes(data, true);
        data.open_trades += 1;
        // Whole, since a save that is under way may yet fail, and leave splices without their base.
        drop(data.tree.take_splices());
        let Snapshot { mut version, covers } =
            session.snapshot_as(Content::Full(data.tree.document()), data, Cause::Trade);
        version.annotations.linked =
            written.iter().filter(|key| **key != session.address).cloned().collect();
        Side { session: session.clone(), version: version.into(), covers, gifts }
    };
    let sides: Vec<_> = held.into_iter().map(side).collect();
    let Some(client) = sides.first().map(|side| side.session.roster.client.clone()) else {
        return Pending::ready(Ok(()));
    };
    client.request(keys, Class::Essential, |turn| async move {
        let outcome = settle(turn, &sides, claimed).await;
        then(outcome.clone());
        outcome
    })
}

async fn settle(mut turn: Turn, sides: &[Side], claimed: Option<(Claim, Write)>) -> Result<()> {
    let (client, sessions) = (turn.client.clone(), sides.iter().map(|side| side.session.clone()));
    turn.listener = Some(Arc::new(Vec::from_iter(sessions)));
    if let Err(error) = commit(&turn, sides, claimed.as_ref()).await {
        let error = error.about("a trade could not be saved, so all its sides have ended");
        for Side { session, .. } in sides {
            let hold = session.hold.lock().clone();
            hold.iter().for_each(|hold| release_soon(&client, &session.address, hold.lock));
            session.between_transactions(|| session.end(Err(error.clone()))).await;
        }
        return Err(error);
    }
    claimed.into_iter().for_each(|(claim, _)| claim.note_written());
    drop(turn);
    for Side { session, gifts, .. } in sides {
        for player in gifts.iter().map(|gift| &gift.player).collect::<BTreeSet<_>>() {
            alert(&client, &session.roster.store, player).await;
        }
    }
    Ok(())
}

async fn commit(turn: &Turn, sides: &[Side], claimed: Option<&(Claim, Write)>) -> Result<()> {
    let (mut holds, mut saves) = (Vec::new(), Vec::new());
    for Side { session, version, .. } in sides {
        let hold = session.hold.lock().clone().ok_or_else(|| session.closed())?;
        let mut version = version.clone();
        Arc::make_mut(&mut version).annotations.user_ids = hold.new_user_ids.clone();
        let access = Access::Holder { id: hold.lock, then: LockChange::Keep };
        saves.push(access.write(&session.address, None, Some(version)));
        holds.push((hold, access));
    }
    saves.extend(claimed.map(|(_, write)| write.clone()));
    let mut conflicts = Conflicts::default();
    let applied = loop {
        let mut appends = Appends::default();
        for Side { session, gifts, .. } in sides {
            for gift in gifts {
                appends.add_unless_known(turn, &session.roster.store, gift).await?;
            }
        }
        if let Some(applied) =
            turn.commit(saves.iter().cloned().chain(appends.into_writes()?).collect()).await?
        {
            break applied;
        }
        // Unless a lock is lost, something else came first in a ledger.
        for (Side { session, .. }, (_, access)) in sides.iter().zip(&holds) {
            access
                .read(turn, &session.address, Fetch::InfoOnly)
                .await
                .map_err(|error| session.named(error))?;
        }
        if let Some((claim, _)) = claimed {
            claim
                .access()
                .read(turn, &claim.address, Fetch::InfoOnly)
                .await
                .map_err(|error| error.about(&claim.address))?;
        }
        conflicts.count()?;
    };
    for ((side, (mut hold, _)), version) in sides.iter().zip(holds).zip(applied.versions) {
        let Side { session, covers, .. } = side;
        (hold.revision, hold.can_splice) = (Some(applied.revision), true);
        let _ =
            session.between_transactions(|| session.with_data(|data| data.open_trades -= 1)).await;
        session.status.send_if_modified(|status| status.save_error.take().is_some());
        session.note_durable(&mut hold, covers.clone(), version).await;
        *session.hold.lock() = Some(hold);
    }
    Ok(())
}

impl FailureListener for Vec<Arc<SessionState>> {
    fn attempt_failed(&self, error: &Error) {
        self.iter().for_each(|session| session.attempt_failed(error));
    }
}
