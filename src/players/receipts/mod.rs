//! Purchases, gifts and refunds: each is recorded in the ledger first, and then delivered exactly once.

mod append;
mod entries;
pub(crate) mod erase;
mod gift;
pub(crate) mod ledger;
mod listing;
pub(crate) mod mend;
mod receipt;
mod refund;

use std::sync::Arc;

use futures_util::FutureExt;

pub(super) use append::Appends;
pub use gift::Gift;
pub(super) use gift::Parcel;
pub(crate) use receipt::REFUND_SUFFIX;
pub use receipt::{Granted, NotProcessedYet, Purchase, Receipt, ReceiptKind};
pub use refund::Refunded;

use self::ledger::Recorded;
use super::roster::Roster;
use super::session::{Load, SessionState};
use super::{Player, Players};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, GLOBAL_SCOPE};
use crate::store::locks::Letter;
use crate::store::requests::{Class, Client, Storage, Ticket};
use crate::store::{Operation, Pending};

impl Players {
    /// Records `receipt`, runs its product's handler in the player's session, and saves. However
    /// often, and from wherever, one id is sent, its goods are given once.
    ///
    /// If the player is loading, this waits for the load, or until they leave.
    ///
    /// # Errors
    /// [`NotProcessedYet`] says why, and whether the receipt will be delivered without more ado.
    pub fn process_receipt(&self, receipt: Receipt) -> Pending<Granted, NotProcessedYet> {
        let roster = self.roster.clone();
        let ticket = match self.queue_for(&roster.store, &receipt) {
            Ok(ticket) => ticket,
            Err(error) => return roster.client.refuse(Operation::Receipt, error),
        };
        let (client, stopwatch) =
            (roster.client.clone(), roster.client.stopwatch(Operation::Receipt));
        let process = async move {
            let named = |error: Error| error.about(format_args!("receipt {:?}", receipt.id));
            let turn = ticket.turn().await?;
            let entry = ledger::record(&turn, &roster.store, &receipt).await.map_err(named)?;
            drop(turn);

            let Err(reason) = deliver(&roster, &entry).await else { return Ok(Granted) };
            // Another session may have delivered it, and a refund leaves nothing to deliver.
            let storage = Storage::new(roster.client.clone(), Class::Normal);
            if entry.is_delivered(&storage).await == Ok(true)
                || entry.is_refunded(&storage).await == Ok(true)
            {
                return Ok(Granted);
            }
            if reason.kind() == ErrorKind::NotLoaded {
                alert(&roster.client, &roster.store, &entry.receipt.player);
            }
            Err(NotProcessedYet { reason: named(reason), recorded: true })
        };
        self.roster.client.executor.spawn(process.inspect(move |outcome| {
            client.stop(stopwatch, outcome.as_ref().err().map(|not_yet| not_yet.reason.kind()));
        }))
    }

    /// Checks `receipt`, and takes a place among those for its player.
    fn queue_for(&self, store: &str, receipt: &Receipt) -> Result<Ticket> {
        let client = &self.roster.client;
        receipt.check(&client.limits)?;
        Ticket::take(client, [entries::end_address(store, &receipt.player)].into(), Class::Normal)
    }
}

/// Has the player's session deliver what has just been recorded, if it is in this vault. Any other was
/// told in the commit.
pub(super) fn alert(client: &Arc<Client>, store: &str, player: &Player) {
    Letter::Look.hand_out(client, &Address::new(store, GLOBAL_SCOPE, &player.key()));
}

/// Delivers through the player's session on this server.
///
/// A session that joins after the look-up here finds the entry when it loads.
async fn deliver(roster: &Roster, entry: &Recorded) -> Result<()> {
    let not_here = |why: &dyn std::fmt::Display| Error::new(ErrorKind::NotLoaded, why);
    let promise = |session: &SessionState| {
        let status = session.status();
        (!status.frozen, matches!(status.load, Load::Done), matches!(status.load, Load::Running))
    };
    let sessions =
        roster.sessions_of(&entry.address()).into_iter().filter(|session| session.player.is_user());
    let session =
        sessions.max_by_key(|session| promise(session)).filter(|session| !session.status().frozen);
    let session = session
        .ok_or_else(|| not_here(&"the player is not on this server").about(entry.address()))?;
    session.until(SessionState::load_outcome).await.map_err(|error| not_here(&error))?;
    session.deliver(entry).await
}
